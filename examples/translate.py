"""Learn two languages' words from translated sentences, and translate some.

python examples/translate.py ENGLISH GERMAN      (line n of one translates line n of the other)
"""

import sys

from nearword import Client

english, german = sys.argv[1:]
model = Client().train({"en": english, "de": german}, model="en-de")
for word in list(model.vocabulary(language="en", limit=60))[-10:]:
    found = model.neighbors(word, k=3, language="en", to="de")
    print(f"{word}: {', '.join(neighbor.word for neighbor in found)}")
