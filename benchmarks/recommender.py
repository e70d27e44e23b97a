"""Recommendations beside item-kNN, EASE and implicit's ALS. Needs wrk."""

import json
import random

import numpy as np

from benchmarks import histories
from benchmarks.harness import median_seconds, ratio, spread
from benchmarks.histories import hit_rate, recommended_ids, train_recommender
from benchmarks.load import load, load_peer
from benchmarks.recommender_peers import PEERS, Training, fit_als, tuned

SEEDS = (1, 2, 3)


def _ours(bench, client, log, **settings):
    asked, targets = log.scored()
    runs = [train_recommender(bench, client, log.earlier().sessions, seed=seed, **settings) for seed in SEEDS]
    rates = [hit_rate(recommended_ids(model, asked), targets) for _, model in runs]
    return rates, np.median([seconds for seconds, _ in runs]), [model for _, model in runs]


def _from_last_five(model, log):
    asked, targets = log.scored()
    return hit_rate([[hit.id for hit in model.recommend(items[-5:], deny=items)] for items in asked], targets)


def _without_a_tenth(bench, client, log, items_dataset):
    catalogue = sorted({item for items in log.sessions for item in items})
    asked, targets = log.scored()
    rates = []
    for seed in SEEDS:
        removed = set(random.Random(seed).sample(catalogue, len(catalogue) // 10))
        sessions = [[item for item in items if item not in removed] for items in log.earlier().sessions]
        _, model = train_recommender(bench, client, sessions, items_dataset=items_dataset, seed=seed)
        chosen = [at for at, [target] in enumerate(targets) if target in removed]
        before = [[item for item in asked[at] if item not in removed] for at in chosen]
        rates.append(hit_rate(recommended_ids(model, before), [targets[at] for at in chosen]))
    chance = 10 / len(catalogue)
    return (
        "Beauty: the tenth of the items that had no events",
        spread(rates),
        f"chance: {chance:.4f}",
        ratio(np.mean(rates), chance),
    )


def _serving(bench, server, model, log, als_settings):
    asked, _ = log.scored()
    bodies = bench.write("bodies.txt", (json.dumps({"histories": [items]}) + "\n" for items in asked))
    url = f"{server.url}/v1/models/{model.ref}/recommend"
    load(url, bodies, 1)
    rate, slowest = load(url, bodies)
    training = Training(log)
    np.save(bench.scratch / "als.items.npy", training.items)
    for factors in sorted({als_settings["factors"], 64}, reverse=True):
        fit_als(training, **als_settings | {"factors": factors}).save(str(bench.scratch / "als.npz"))
        their_rate, their_slowest = load_peer("als_server", bodies, MODEL=bench.scratch / "als")
        yield (
            "Beauty: `POST /recommend`, requests a second",
            f"{rate:,.0f}, 99th percentile {slowest:.0f} ms",
            f"ALS of {factors} factors: {their_rate:,.0f}, {their_slowest:.0f} ms",
            ratio(rate, their_rate),
        )
    seconds = median_seconds(lambda: list(map(model.recommend, asked[:500])), 3) / 500
    yield "Beauty: one history through the SDK", f"{1000 * seconds:.1f} ms"
    yield (
        f"Beauty: all {len(asked):,} through the SDK",
        f"{median_seconds(lambda: model.recommend_batch(asked), 3):.1f} s",
    )


def run(bench):
    folder = bench.data / "sessions"
    sets = {
        "Beauty": (histories.beauty(bench.data), folder / "amazon-beauty" / "items.csv"),
        "MovieLens": (histories.movielens(bench.data), None),
        "Online Retail": (histories.retail(bench.data), None),
    }
    for name, (log, items_dataset) in sets.items():
        peers = {peer: tuned(log, *how) for peer, how in PEERS.items()}
        best = max(rate for rate, _, _ in peers.values())
        with bench.server() as server:
            rates, seconds, models = _ours(bench, server.client, log)
            listed = "; ".join(f"{peer} {rate:.3f}" for peer, (rate, _, _) in peers.items())
            yield name, spread(rates), listed, f"{np.mean(rates) / best:.2f}×"
            if log.held_out > 1:
                rates = [_from_last_five(model, log) for model in models]
                yield f"{name}, given only the 5 items before", spread(rates), "", f"{np.mean(rates) / best:.2f}×"
            ease_seconds = peers["EASE"][2]
            yield (
                f"{name}: from upload to first answer",
                f"{seconds:.0f} s",
                f"EASE's fit: {ease_seconds:.1f} s",
                f"{ratio(seconds, ease_seconds)} as long",
            )
            if items_dataset:
                rates, seconds, models = _ours(bench, server.client, log, items_dataset=items_dataset)
                yield (
                    f"{name}, with attributes",
                    f"{spread(rates)}, in {seconds:.0f} s",
                    "",
                    f"{np.mean(rates) / best:.2f}×",
                )
                yield _without_a_tenth(bench, server.client, log, items_dataset)
                yield from _serving(bench, server, models[0], log, peers["ALS"][1])
