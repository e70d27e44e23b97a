"""Item vectors on MovieLens: hit rate@10 on each user's last five films."""

from collections import Counter

import numpy as np
from gensim.models import Word2Vec

from benchmarks.harness import CORES, SAME_SETTINGS, ratio, spread, timed
from benchmarks.histories import movielens
from benchmarks.tasks import SEEDS

HELD_OUT = 5
COLUMNS = {"session_column": "user", "item_column": "film", "time_column": "step", "holdout_last": HELD_OUT}


def _hit_rate(histories, ranked):
    hits = 0
    for films in histories:
        seen = set(films[:-HELD_OUT])
        unseen = [film for film in ranked(films[-2 * HELD_OUT : -HELD_OUT]) if film not in seen]
        hits += sum(film in unseen[:10] for film in films[-HELD_OUT:])
    return hits / (HELD_OUT * len(histories))


def _by_vectors(items, vectors):
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    rows = {item: at for at, item in enumerate(items)}
    names = np.array(items)

    def ranked(recent):
        known = [rows[film] for film in recent if film in rows]
        return names[np.argsort(-units @ units[known].mean(axis=0))].tolist() if known else []

    return ranked


def run(bench):
    histories = movielens(bench.data).sessions
    training = [films[:-HELD_OUT] for films in histories]

    def score(model):
        return _hit_rate(histories, _by_vectors(items := list(model.vocabulary()), model.vectors(items)))

    peers = [Word2Vec(training, sg=1, seed=seed, workers=CORES).wv for seed in SEEDS]
    theirs = [_hit_rate(histories, _by_vectors(peer.index_to_key, peer.vectors)) for peer in peers]
    commonest = [film for film, _ in Counter(film for films in training for film in films).most_common()]
    popular = _hit_rate(histories, lambda _: commonest)
    with bench.server() as server:
        rows = [
            {"user": user, "film": film, "step": step}
            for user, films in enumerate(histories)
            for step, film in enumerate(films)
        ]
        spec = {"type": "skipgram", "model": "films", "dataset": server.client.upload(rows), **COLUMNS}
        for name, settings in (("The same settings", SAME_SETTINGS), ("Each with its defaults", {})):
            ours = [
                score(server.client.model(server.client.run(**spec, **settings, seed=seed)["model"])) for seed in SEEDS
            ]
            yield (name, spread(ours), f"gensim: {spread(theirs)}", f"{np.mean(ours) / np.mean(theirs):.2f}×")
        seconds, model = timed(
            server.client.tune, spec, {"task": "next_item", "dataset": spec["dataset"]}, budget_seconds=180
        )
        tuned = score(model)
        result = server.client.job(model.info().job).result
        best = ", ".join(f"{name} {value:.3g}" for name, value in result["best"]["settings"].items())
        yield (
            f"Tuned in {seconds:.0f} s ({len(result['trials'])} trials: {best})",
            f"{tuned:.3f}",
            f"gensim: {np.mean(theirs):.3f}",
            ratio(tuned, np.mean(theirs)),
        )
        yield "", f"{tuned:.3f}", f"most popular: {popular:.3f}", ratio(tuned, popular)
