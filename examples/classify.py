"""Train a classifier, measure it, and pick a threshold.

python examples/classify.py TRAIN TEST      (fastText's __label__ lines, or tables of text and label)
"""

import sys

from nearword import Client

training, test = sys.argv[1:]
model = Client().train(training, model="classifier", type="classifier")
report = model.evaluate(test, "classification")
print(f"{model.ref}: {report['score']:.1%} right; always guessing gets {report['majority_baseline']:.1%}")
print(f"{report['also_in_training']} of {report['texts']} test texts were also in training")
for point in report["thresholds"]:
    threshold = point["threshold"]
    coverage = point["coverage"]
    precision = point["precision"]
    if coverage:
        print(f"threshold {threshold:.2f}: answers {coverage:.0%}, of which {precision:.1%} right")
