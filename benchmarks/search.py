"""Search on four public collections, beside bm25s, a transformer and model2vec."""

import warnings

import bm25s
import numpy as np
import Stemmer
from huggingface_hub import hf_hub_download
from model2vec import StaticModel
from tokenizers import Tokenizer

import nearword
from benchmarks.harness import median_seconds, timed
from benchmarks.retrieval_sets import Collection, load_collections
from benchmarks.transformer import TRANSFORMER, Transformer
from nearword.arrays import top_columns
from tests.pretrained import save_wordllama

HEADINGS = ("nDCG@10", "Mean", "scifact, nfcorpus, cisi, cosqa", "")
SEEDS = (1, 2, 3)


def bm25_tokens(texts, **options):
    return bm25s.tokenize(texts, stopwords="en", stemmer=Stemmer.Stemmer("english"), show_progress=False, **options)


def _bm25(collection):
    index = bm25s.BM25()
    index.index(bm25_tokens(collection.texts), show_progress=False)
    return collection.ndcg_of_rows(index.retrieve(bm25_tokens(collection.queries), show_progress=False).documents)


def _scores(name, scores):
    """A row for one score a set, or for several seeds' scores."""
    by_set = np.atleast_2d(scores).mean(axis=0)
    return name, f"{by_set.mean():.3f}", ", ".join(f"{score:.3f}" for score in by_set)


def _quality(client, collections, table):
    def models(sets=collections, **spec):
        return [[client.train(own.documents, "m", "search", seed=seed, **spec) for own in sets] for seed in SEEDS]

    def scores(by_seed, mode="hybrid"):
        return [
            [own.ndcg_of_model(model, mode) for own, model in zip(collections, row, strict=True)] for row in by_seed
        ]

    plain = models()
    yield _scores("nearword, no settings", scores(plain))
    yield _scores("Its vectors alone", scores(plain, "vectors"))
    yield _scores("Its words alone", scores(plain, "words"))
    pretrained = models(init_from=table)
    yield _scores("From WordLlama's table", scores(pretrained))
    yield _scores("Its vectors alone", scores(pretrained, "vectors"))
    with_pairs = [
        [own.ndcg_of_model(model) for [model] in models([own], pairs_dataset=own.pairs)] for own in collections[:2]
    ]
    name, _, by_set = _scores("With training pairs", np.transpose(with_pairs))
    yield name, "", by_set


def _upload_to_first_answer(client, collections):
    return timed(lambda: [client.train(own.documents, "m", "search").search(own.queries[0]) for own in collections])[0]


def _save_wordpiece_table(folder):
    """Random vectors for BERT's tokenizer, which is much faster than WordLlama's."""
    tokenizer = Tokenizer.from_file(hf_hub_download(TRANSFORMER, "tokenizer.json"))
    vectors = np.random.default_rng(0).normal(size=(tokenizer.get_vocab_size(), 256)).astype(np.float32)
    StaticModel(vectors, tokenizer, normalize=True).save_pretrained(folder)
    return folder


def _embedding(bench, client, collections, table, transformer_seconds):
    """Each of ours is loaded anew for each run, so that it remembers no word."""
    own_texts = [collection.texts for collection in collections]
    other_texts = own_texts[1:] + own_texts[:1]
    paths = [client.train(own.documents, "m", "search").export(bench.scratch) for own in collections]

    def seconds(archives, texts):
        def run():
            models = list(map(nearword.load, archives))
            for model in models:
                model.embed(["start"])
            return timed(lambda: [model.embed(own, "nan") for model, own in zip(models, texts, strict=True)])[0]

        return np.median([run() for _ in range(5)])

    def seconds_of_table(model):
        return seconds([model.export(bench.scratch)] * len(paths), own_texts)

    def seconds_of_peer(folder):
        static = StaticModel.from_pretrained(bench.scratch / folder)
        return median_seconds(lambda: [static.encode(texts) for texts in own_texts])

    wordpiece = client.import_vectors(_save_wordpiece_table(bench.scratch / "wordpiece"), "wordpiece")
    wordllama_seconds = seconds_of_peer("wordllama")
    count = sum(map(len, own_texts))
    for name, ours, peer in (
        ("Embedding a model's own documents, in-process", seconds(paths, own_texts), wordllama_seconds),
        ("Embedding another collection's", seconds(paths, other_texts), wordllama_seconds),
        ("Embedding with WordLlama's table", seconds_of_table(table), wordllama_seconds),
        ("Embedding with a WordPiece table", seconds_of_table(wordpiece), seconds_of_peer("wordpiece")),
    ):
        yield (
            name,
            f"{count / ours:,.0f} a second",
            f"{transformer_seconds / ours:.0f}× MiniLM, {peer / ours:.2f}× model2vec",
        )


def run(bench):
    collections = load_collections(bench.data)
    yield _scores("bm25s", list(map(_bm25, collections)))
    transformer = Transformer()
    transformer_seconds, vectors = timed(lambda: [transformer.embed(own.texts) for own in collections])
    nearest = [
        top_columns(transformer.embed(own.queries) @ rows.T, 10) for own, rows in zip(collections, vectors, strict=True)
    ]
    yield _scores("all-MiniLM-L6-v2", list(map(Collection.ndcg_of_rows, collections, nearest, strict=True)))
    with bench.server() as server, warnings.catch_warnings(action="ignore", category=nearword.VocabularyWarning):
        client = server.client
        table = client.import_vectors(save_wordllama(bench.scratch / "wordllama"), "table")
        ours = _upload_to_first_answer(client, collections)
        yield from _quality(client, collections, table)
        beside = f"1/{transformer_seconds / ours:.0f} of MiniLM's {transformer_seconds:.0f} s to embed them"
        yield "From upload to first answer, all four", f"{ours:.1f} s", beside
        yield from _embedding(bench, client, collections, table, transformer_seconds)
