"""The public logs of events, how each is split, and how a recommender is trained and scored on one."""

import csv
import lzma
import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from benchmarks.harness import timed

COLUMNS = {"session_column": "session", "item_column": "item", "time_column": "step"}


class Log(NamedTuple):
    sessions: list[list[str]]  # oldest first
    held_out: int  # items at the end of each session that is long enough

    def scored(self):
        """Give the histories, and the items that follow each."""
        long_enough = [items for items in self.sessions if len(items) >= self.held_out + 2]
        return [items[: -self.held_out] for items in long_enough], [items[-self.held_out :] for items in long_enough]

    def earlier(self):
        """Leave out the held-out items. Peers are tuned on what is then held out."""
        cut = [items[: -self.held_out] if len(items) >= self.held_out + 2 else items for items in self.sessions]
        return Log(cut, self.held_out)


def hit_rate(recommended, targets):
    return np.mean([item in own for own, items in zip(map(set, recommended), targets, strict=True) for item in items])


def train_recommender(bench, client, sessions, **settings):
    """Give the seconds from the upload to the first answer, and the model."""
    lines = (f"{number},{item},{step}\n" for number, items in enumerate(sessions) for step, item in enumerate(items))
    path = bench.write("events.csv", ["session,item,step\n", *lines])

    def run():
        model = client.train(path, "bench", "recommender", **COLUMNS, **settings)
        model.recommend(sessions[0])
        return model

    return timed(run)


def recommended_ids(model, asked):
    return [[hit.id for hit in hits] for hits in model.recommend_batch(asked, fields=[])]


def _grouped(rows, session, item):
    items = defaultdict(dict)
    for row in rows:
        items[row[session]][row[item]] = None
    return list(map(list, items.values()))


def _events(folder):
    with lzma.open(folder / "events.csv.xz", "rt") as file:
        return _grouped(csv.DictReader(file), "session", "item")


def movielens(data):
    with (data / "sessions" / "ratings.csv").open() as file:
        rows = list(csv.DictReader(file))
    random.Random(0).shuffle(rows)  # the file lists ties by id
    return Log(_grouped(sorted(rows, key=lambda row: int(row["timestamp"])), "userId", "movieId"), 5)


def beauty(data):
    return Log(_events(data / "sessions" / "amazon-beauty"), 1)


def retail(data):
    baskets = _events(data / "sessions" / "online-retail")
    chance = random.Random(0)
    return Log([chance.sample(items, len(items)) for items in baskets], 1)
