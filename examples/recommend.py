"""Tune item vectors on sessions, and recommend with them.

python examples/recommend.py ratings.csv userId movieId timestamp [SECONDS]
"""

import sys

from nearword import Client

table, session, item, time, *seconds = sys.argv[1:]
client = Client()
dataset = client.upload(table)
spec = {"type": "skipgram", "model": "items", "dataset": dataset, "holdout_last": 2}
spec |= {"session_column": session, "item_column": item, "time_column": time}
model = client.tune(spec, {"task": "next_item", "dataset": dataset}, budget_seconds=float(*seconds or [60]))

[scores] = model.info().evaluations
low, high = scores["hit_rate_interval"]
print(f"hit rate@10: {scores['hit_rate']:.3f} ({low:.3f} to {high:.3f})")
print(f"most popular: {scores['most_popular']['hit_rate']:.3f}")

# Query with what someone had last, and deny all that they have had.
history = list(model.vocabulary(limit=3))
print(f"after {history}: {[found.word for found in model.neighbors(positive=history[-2:], deny=history, k=5)]}")
