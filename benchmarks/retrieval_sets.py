"""The public collections of documents, and how a search of each is scored."""

import csv
import json
import lzma

import numpy as np

SETS = ("scifact", "nfcorpus", "cisi", "cosqa")


class Collection:
    def __init__(self, folder):
        self.documents = folder / "documents.jsonl.xz"
        self.pairs = next(folder.glob("train.csv*"), None)
        with lzma.open(self.documents, "rt") as lines:
            rows = list(map(json.loads, lines))
        self.ids = [row["id"] for row in rows]
        self.texts = [f"{row['title']} {row['text']}" for row in rows]
        self.gains = {}
        [test] = folder.glob("test.csv*")
        with (lzma.open if test.suffix == ".xz" else open)(test, "rt") as lines:
            for row in csv.DictReader(lines):
                self.gains.setdefault(row["query"], {})[row["id"]] = float(row["relevance"])
        self.queries = list(self.gains)

    def ndcg(self, rankings):
        """Computed here for every side, and not by nearword's own evaluation."""
        discounts = 1 / np.log2(np.arange(10) + 2)
        scores = []
        for ids, gains in zip(rankings, self.gains.values(), strict=True):
            found = [gains.get(id, 0) for id in ids]
            ideal = sorted(gains.values(), reverse=True)[:10]
            scores.append(found @ discounts[: len(found)] / (ideal @ discounts[: len(ideal)]))
        return np.mean(scores)

    def ndcg_of_rows(self, rows):
        return self.ndcg([[self.ids[row] for row in own] for own in rows])

    def ndcg_of_model(self, model, mode="hybrid"):
        return self.ndcg([[hit.id for hit in hits] for hits in model.search_batch(self.queries, mode=mode, fields=[])])


def load_collections(data):
    return [Collection(data / "retrieval" / name) for name in SETS]
