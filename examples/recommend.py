"""Train a recommender on a table of events, score it on each session's last item, and ask it.

python examples/recommend.py ratings.csv userId movieId timestamp
"""

import sys

from nearword import Client

table, session, item, time = sys.argv[1:]
client = Client()
dataset = client.upload(table)
model = client.train(
    dataset, "items", "recommender", session_column=session, item_column=item, time_column=time, holdout_last=1
)

scores = model.evaluate(dataset, "next_item")
low, high = scores["hit_rate_interval"]
print(f"hit rate@10: {scores['hit_rate']:.3f} ({low:.3f} to {high:.3f})")
print(f"most popular: {scores['most_popular']['hit_rate']:.3f}")

history = list(model.vocabulary(limit=3))
for hit in model.recommend(history, k=5, explain=True):
    print(f"{hit.id}, after {', '.join(hit.evidence)}")
