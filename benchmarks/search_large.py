"""Search among a million short documents, beside bm25s and a flat FAISS index."""

import csv
import lzma

import bm25s
import faiss
import numpy as np

from benchmarks.harness import median_seconds, peak_memory, ratio, timed
from benchmarks.retrieval_sets import load_collections
from benchmarks.search import bm25_tokens

DOCUMENTS = 1_000_000
WORDS = 16
QUERIES = 200


def _texts(bench):
    """Wikipedia, cut every 16 words."""
    with lzma.open(bench.raw, "rt", encoding="utf-8") as file:
        words = file.read().split()
    return [" ".join(words[start : start + WORDS]) for start in range(0, WORDS * DOCUMENTS, WORDS)]


def _queries(bench, texts):
    random = np.random.default_rng(0)
    real = [query for collection in load_collections(bench.data) for query in collection.queries]
    drawn = [random.choice(texts[at].split(), random.integers(2, 7)) for at in random.choice(len(texts), QUERIES)]
    return {
        "2 to 6 words of a document": list(map(" ".join, drawn)),
        "One word of a document": [str(words[0]) for words in drawn],
        "The four sets' queries": random.choice(real, QUERIES).tolist(),
    }


def _agreement(model, queries, **options):
    """By score, since a document that ties with a true hit is as good. Many texts of Wikipedia are repeated."""
    shares = []
    for query in queries:
        found, true = (model.search(query, exact=exact, fields=[], **options) for exact in (False, True))
        shares += [hit.score >= true[-1].score - 1e-5 for hit in found]
    return np.mean(shares)


def run(bench):
    texts = _texts(bench)
    with (path := bench.scratch / "documents.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "text", "shelf"), *((at, text, at % 100) for at, text in enumerate(texts))])
    with bench.server() as server:
        with peak_memory(server.runners()[0].pid) as private, peak_memory(server.runners()[0].pid, "VmRSS") as resident:
            seconds, model = timed(server.client.train, path, "large", "search")
        memory = f"{max(private) / 1000:.1f} GB, or {max(resident) / 1000:.1f} GB with mapped files"
        yield "From upload to model", f"{seconds:.0f} s, {memory}"
        words = bm25s.BM25(backend="numba")
        words.index(bm25_tokens(texts), show_progress=False)
        flat = faiss.IndexFlatIP(model.info().dim)
        for start in range(0, len(texts), 50_000):
            flat.add(np.nan_to_num(model.embed(texts[start : start + 50_000], "nan")))

        def peer(query, vector):
            [tokens] = bm25_tokens([query], return_ids=False)
            words.retrieve([[token for token in tokens if token in words.vocab_dict] or [""]], show_progress=False)
            flat.search(vector[None], 10)

        for name, queries in _queries(bench, texts).items():
            vectors = np.nan_to_num(model.embed(queries, "nan"))
            theirs = median_seconds(lambda: list(map(peer, queries[:50], vectors[:50], strict=True)), 3) / 50
            for label, where in (
                (name, None),
                ("The same, among 1%", {"shelf": 7}),
                ("Among 10%", {"shelf": {"lt": 10}}),
                ("Among 50%", {"shelf": {"lt": 50}}),
            ):
                ours = median_seconds(lambda: [model.search(query, where=where) for query in queries], 3) / len(queries)
                agreement = _agreement(model, queries, where=where)
                yield (
                    label,
                    f"{1000 * ours:.1f} ms, agreement {agreement:.3f}",
                    f"{1000 * theirs:.0f} ms",
                    ratio(theirs, ours),
                )
