"""Search models and recommenders by the number of threads: the time from upload to first answer, and the quality."""

import numpy as np

from benchmarks import histories
from benchmarks.harness import CORES, timed
from benchmarks.histories import hit_rate, recommended_ids, train_recommender
from benchmarks.retrieval_sets import load_collections

HEADINGS = ("Threads", "Search, four sets", "Beauty", "Online Retail")


def _search(client, collections, threads):
    def train(collection):
        model = client.train(collection.documents, "bench", "search", threads=threads)
        model.search(collection.queries[0])
        return model

    runs = [timed(train, own) for own in collections]
    scores = [own.ndcg_of_model(model) for own, (_, model) in zip(collections, runs, strict=True)]
    return f"{sum(seconds for seconds, _ in runs):.1f} s, nDCG@10 {np.mean(scores):.3f}"


def _recommender(bench, client, log, threads):
    asked, targets = log.scored()
    seconds, model = train_recommender(bench, client, log.earlier().sessions, threads=threads)
    return f"{seconds:.1f} s, hit rate {hit_rate(recommended_ids(model, asked), targets):.3f}"


def run(bench):
    collections = load_collections(bench.data)
    logs = histories.beauty(bench.data), histories.retail(bench.data)
    with bench.server() as server:
        for threads in (count for count in (1, 2, 4, 8, 16) if count <= CORES):
            searching = _search(server.client, collections, threads)
            yield str(threads), searching, *(_recommender(bench, server.client, log, threads) for log in logs)
