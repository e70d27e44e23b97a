"""Queries on one model, to be awaited. The blocking model runs this same code."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearword.answers import Fields, merged
from nearword.client import export_files
from nearword.client.backend import Backend
from nearword.client.data import Data, ModelRef, Terms, Word
from nearword.client.failures import from_answer
from nearword.client.notices import ExportWarning, warn_of_unknown, warn_of_vocabulary
from nearword.client.records import Embedded, Hits, Item, ModelInfo, Neighbors, Prediction, Recommendations
from nearword.client.results import Comparison, Evaluation
from nearword.client.settings import (
    ApplySettings,
    AxisOptions,
    EmbedOptions,
    EvaluationSettings,
    EvaluationTask,
    ExportOptions,
    LanguageOption,
    NeighborOptions,
    PredictOptions,
    RecommendOptions,
    SearchOptions,
    SimilarityOptions,
)
from nearword.client.values import as_terms, as_text, as_texts, column_names, given, listed
from nearword.errors import InvalidRequest, NearwordError, TooLarge, UnknownWord
from nearword.options import ExportFormat, Method

Matrix = NDArray[np.float32]
Missing = Literal["raise", "nan"]
# Within the limits on a request at any dimension.
_WORDS_PER_REQUEST = 20_000
_TEXTS_PER_REQUEST = 5_000
_NEIGHBORS_PER_REQUEST = 200_000
_HITS_PER_REQUEST = 10_000
_WORDS_PER_PAGE = 10_000
_LONGEST_WORD_IN_ADDRESS = 2_000
_AS_WORDS: dict[str, Callable[[Any], Any]] = {
    "word": as_text,
    **dict.fromkeys(["words", "allow", "deny"], as_texts),
    **dict.fromkeys(["positive", "negative"], as_terms),
}


def _with_words(fields: Mapping[str, Any]) -> Fields:
    """Spell the words among a query's fields, since ids may be given as numbers."""
    return {name: _AS_WORDS[name](value) if name in _AS_WORDS else value for name, value in given(fields).items()}


class AsyncModel:
    """One model, to be awaited."""

    def __init__(self, backend: Backend) -> None:
        self.ref = backend.ref
        self._backend = backend

    def __repr__(self) -> str:
        return f"AsyncModel({self.ref!r})"

    async def _ask(self, route: str, /, **fields: Any) -> Fields:
        answer = await self._backend.ask(route, _with_words(fields))
        warn_of_vocabulary([], answer.get("parts", {}))
        return answer

    async def _ask_in_parts(
        self, route: str, field: str, items: list[Any], size: int, options: Mapping[str, Any]
    ) -> Fields:
        """Ask about a batch of any size. Every part is answered by the version that answered the first."""
        backend = self._backend
        fields = _with_words(options)
        answers: list[Fields] = []
        start = 0
        while not answers or start < len(items):
            part = items[start : start + size]
            try:
                answers.append(await backend.ask(route, {field: part, **fields}))
            except NearwordError as error:
                if error.code != TooLarge.code or len(part) <= 1:
                    raise
                size = len(part) // 2  # long texts, or wide vectors
                continue
            backend = backend.pinned(answers[0]["model"])
            start += size
        answer = merged(answers)
        warn_of_vocabulary([], answer.get("parts", {}))
        return answer

    # The version

    async def info(self) -> ModelInfo:
        """Describe the version."""
        return ModelInfo.parse(await self._backend.info())

    async def pinned(self) -> AsyncModel:
        """Give the version that this model is now, which no promotion changes."""
        return AsyncModel(self._backend.pinned((await self.info()).model))

    async def promote(self) -> ModelInfo:
        """Make this version the one that its bare name stands for."""
        return ModelInfo.parse(await self._backend.promote())

    async def delete(self) -> None:
        """Delete this version from its server."""
        await self._backend.delete()

    async def evaluate(self, /, data: Data, task: EvaluationTask, **settings: Unpack[EvaluationSettings]) -> Evaluation:
        """Score the model on your own data. The result stays with the version."""
        evaluation: Evaluation = await self._backend.evaluate({"dataset": data, "task": task, **settings})
        return evaluation

    async def compare(self, /, other: ModelRef, **options: Unpack[LanguageOption]) -> Comparison:
        """Say what would change if `other` replaced this version."""
        comparison: Comparison = await self._backend.compare(getattr(other, "_backend", other), given(options))  # type: ignore[arg-type]
        return comparison

    async def export(
        self,
        /,
        path: str | os.PathLike[str] = ".",
        format: ExportFormat | None = None,
        **options: Unpack[ExportOptions],
    ) -> Path:
        """Save the model, and return the file's path. The name's ending gives the default format, and any compression.

        An archive, *.nearword, holds the whole version. It is also what a folder gets, under the version's name.
        """
        target = Path(path).expanduser()
        async with self._backend.export(
            given({"format": format or export_files.format_for(target), **options})
        ) as download:
            saved = await export_files.save(download, target)
        if download.note:
            warnings.warn_explicit(download.note, ExportWarning, "nearword", 0)
        return saved

    # Words

    async def vocabulary(
        self, /, prefix: str | None = None, limit: int | None = None, **options: Unpack[LanguageOption]
    ) -> dict[str, int | None]:
        """List words with their counts, commonest first."""
        fields = given({"prefix": prefix, "limit": min(limit or _WORDS_PER_PAGE, _WORDS_PER_PAGE), **options})
        page = await self._backend.ask("GET vocabulary", fields)
        items = page["items"]
        while page["next"] is not None and (limit is None or len(items) < limit):
            page = await self._backend.pinned(page["model"]).ask("GET vocabulary", fields | {"cursor": page["next"]})
            items += page["items"]
        return {item["word"]: item["count"] for item in items[:limit]}

    async def vectors(
        self, /, words: Iterable[Word], missing: Missing = "raise", **options: Unpack[LanguageOption]
    ) -> Matrix:
        """Give a row for each word. With `missing="nan"`, an unknown word's row is NaN."""
        spelt = as_texts(words)
        vectors: Matrix = (await self._ask_in_parts("POST vectors", "words", spelt, _WORDS_PER_REQUEST, options))[
            "vectors"
        ]
        if missing == "raise" and (unknown := [spelt[at] for at in np.flatnonzero(np.isnan(vectors[:, 0]))]):
            raise UnknownWord(
                f"{self.ref} lacks {len(unknown):,} of the words: {', '.join(map(repr, unknown[:5]))}. "
                'Leave them out, or pass missing="nan".',
                words=unknown,
            )
        return vectors

    async def knows(self, /, word: Word, **options: Unpack[LanguageOption]) -> bool:
        """Tell whether the word has a vector: its own, or one from its parts or its subwords."""
        answer = await self._backend.ask("POST vectors", {"words": [as_text(word)], **given(options)})
        return not np.isnan(answer["vectors"][0, 0])

    async def similarity(self, /, first: Word, second: Word, **options: Unpack[SimilarityOptions]) -> float:
        """Give the cosine of two words."""
        [score] = await self.similarities([(first, second)], **options)
        if np.isnan(score):
            raise UnknownWord(f"{self.ref} has no vector for {first!r} or for {second!r}.")
        return float(score)

    async def similarities(self, /, pairs: Iterable[Iterable[Word]], **options: Unpack[SimilarityOptions]) -> Matrix:
        """Give the cosine of each pair: NaN where a word is unknown."""
        items = list(map(as_texts, listed(pairs)))
        answer = await self._ask_in_parts("POST similarity", "pairs", items, _WORDS_PER_REQUEST // 2, options)
        return np.array(answer["scores"], np.float32)

    async def neighbors(
        self,
        /,
        word: Word | Terms | None = None,
        k: int = 10,
        *,
        text: str | None = None,
        vector: ArrayLike | None = None,
        positive: Terms | None = None,
        negative: Terms | None = None,
        method: Method | None = None,
        **options: Unpack[NeighborOptions],
    ) -> Neighbors:
        """Find the words nearest to a word, a text, a vector, or `positive` words less `negative` ones.

        A list in place of the word is `positive`, as in gensim. A dict gives each word a weight.
        """
        query = given({"text": text, "vector": vector, "positive": positive, "negative": negative, "method": method})
        if isinstance(word, np.ndarray) and word.dtype.kind == "f" and vector is None:
            query["vector"] = word
        elif not isinstance(word, str) and isinstance(word, Iterable) and positive is None:
            query["positive"] = word
        elif word is not None:
            spelt = as_text(word)
            if not query and not given(options) and len(spelt) <= _LONGEST_WORD_IN_ADDRESS:
                return Neighbors(await self._backend.ask("GET neighbors", given({"word": spelt, "k": k})))
            query["word"] = word
        [found] = await self.neighbors_batch([query], k, **options)
        if isinstance(found, NearwordError):
            raise found
        return found

    async def neighbors_batch(
        self, /, queries: Iterable[Word | Mapping[str, Any]], k: int = 10, **options: Unpack[NeighborOptions]
    ) -> list[Neighbors | NearwordError]:
        """Answer many queries, each a word or a dict of `neighbors` arguments. One that fails gives its error."""
        queries = queries if column_names(queries) is None else as_texts(queries)
        items = [_with_words(q) if isinstance(q, Mapping) else {"word": as_text(q)} for q in listed(queries)]
        size = min(_WORDS_PER_REQUEST, _NEIGHBORS_PER_REQUEST // max(1, min(k, 1000)))
        answer = await self._ask_in_parts("POST neighbors", "queries", items, size, {"k": k, **options})
        return [
            from_answer(result["error"]) if "error" in result else Neighbors(result) for result in answer["results"]
        ]

    async def odd_one_out(self, /, words: Iterable[Word], **options: Unpack[LanguageOption]) -> str:
        """Find the word that is furthest from the mean of them all."""
        return str((await self._ask("POST odd-one-out", words=words, **options))["word"])

    async def axis(
        self, /, positive: Terms, negative: Terms, words: Iterable[Word], **options: Unpack[AxisOptions]
    ) -> Matrix:
        """Say how far each word leans to `positive` (up to 1) or to `negative`. NaN if it is unknown."""
        answer = await self._ask("POST axis", positive=positive, negative=negative, words=words, **options)
        return np.array(answer["scores"], np.float32)

    async def contexts(self, word: Word, k: int = 10) -> dict[str, float]:
        """Find the likeliest words near this one, with their probabilities."""
        answer = await self._ask("GET contexts", word=word, k=k)
        return {item["word"]: item["probability"] for item in answer["contexts"]}

    async def map(
        self, /, word: Word | None = None, limit: int = 1000, **options: Unpack[LanguageOption]
    ) -> tuple[list[str], Matrix]:
        """Place the commonest words, or a word's neighbourhood, on a plane."""
        answer = await self._ask("GET map", word=word, limit=limit, **options)
        return answer["words"], np.array([answer["x"], answer["y"]], np.float32).T

    # Documents

    async def search(
        self, /, text: str | None = None, k: int = 10, *, id: Word | None = None, **options: Unpack[SearchOptions]
    ) -> Hits:
        """Find the documents that best answer a text, or those most like the document with this `id`."""
        [found] = await self.search_batch([given({"text": text, "id": id})], k, **options)
        if isinstance(found, NearwordError):
            raise found
        return found

    async def search_batch(
        self, /, queries: Iterable[str | Mapping[str, Any]], k: int = 10, **options: Unpack[SearchOptions]
    ) -> list[Hits | NearwordError]:
        """Answer many queries, each a text or a dict with `text` or `id`. One that fails gives its error."""
        queries = queries if column_names(queries) is None else as_texts(queries)
        asked = (query if isinstance(query, Mapping) else {"text": query} for query in listed(queries))
        items = [{name: as_text(value) for name, value in query.items()} for query in asked]
        size = _HITS_PER_REQUEST // max(10, min(k, 1000))
        answer = await self._ask_in_parts("POST search", "queries", items, size, {"k": k, **options})
        return [from_answer(own["error"], 404) if "error" in own else Hits(own) for own in answer["results"]]

    # Items

    async def recommend(
        self, /, history: Iterable[Word], k: int = 10, **options: Unpack[RecommendOptions]
    ) -> Recommendations:
        """Recommend items after a history, oldest first. Without a known item, it gets the most popular ones."""
        return (await self.recommend_batch([history], k, **options))[0]

    async def recommend_batch(
        self, /, histories: Iterable[Iterable[Word]], k: int = 10, **options: Unpack[RecommendOptions]
    ) -> list[Recommendations]:
        """Recommend items after each of many histories."""
        items = list(map(as_texts, listed(histories)))
        size = _HITS_PER_REQUEST // max(10, min(k, 1000))
        answer = await self._ask_in_parts("POST recommend", "histories", items, size, {"k": k, **options})
        return list(map(Recommendations, answer["results"]))

    async def find_items(self, title: str, k: int = 10) -> list[Item]:
        """Find the most popular items whose titles have all of some words."""
        answer = await self._ask("GET items", title=title, k=k)
        return [Item(item["id"], item["events"], item["fields"]) for item in answer["items"]]

    # Tables

    async def apply(self, /, data: Data, path: str | os.PathLike[str] = ".", **settings: Unpack[ApplySettings]) -> Path:
        """Add labels or vectors to a table of texts, or recommend for each session of a table of events.

        A job does the work. Its result is saved as CSV, and the file's path is returned.
        """
        target = export_files.table_target(path, self.ref, data)
        async with self._backend.apply({"dataset": data, **settings}) as download:
            saved = await export_files.save(download, target)
        if download.note:
            warnings.warn_explicit(download.note, UserWarning, "nearword", 0)
        return saved

    # Texts

    async def _ask_of_texts(self, route: str, texts: Iterable[str], options: Mapping[str, Any]) -> Fields:
        return await self._ask_in_parts(route, "texts", as_texts(texts), _TEXTS_PER_REQUEST, options)

    async def tokenize(self, /, texts: Iterable[str], **options: Unpack[LanguageOption]) -> list[list[str]]:
        """Split texts as the model split its corpus."""
        return list((await self._ask_of_texts("POST tokenize", texts, options))["tokens"])

    async def embed(
        self, /, texts: Iterable[str], missing: Missing = "raise", **options: Unpack[EmbedOptions]
    ) -> Matrix:
        """Give a row for each text. With `missing="nan"`, a text with no known word gets a row of NaN.

        A `VocabularyWarning` lists the unknown words. `embed_with_coverage` returns them instead.
        """
        texts = as_texts(texts)
        embedded = await self.embed_with_coverage(texts, **options)
        if missing == "raise" and not embedded.coverage.all():
            at = int(embedded.coverage.argmin())
            message = f"Text {at}, {texts[at][:80]!r}, has no word that {self.ref} knows."
            raise InvalidRequest(f'{message} Leave it out, or pass missing="nan".', "no_known_word")
        warn_of_unknown(compress(embedded.unknown, embedded.coverage < 1))  # a search model leaves none out
        return embedded.vectors

    async def embed_with_coverage(self, /, texts: Iterable[str], **options: Unpack[EmbedOptions]) -> Embedded:
        """Give the vectors, the share of each text's tokens that the model knows, and its other words."""
        answer = await self._ask_of_texts("POST embed", texts, options)
        embedded = Embedded(answer["vectors"], answer["coverage"].astype(np.float32))
        embedded.unknown = answer["unknown"]
        return embedded

    async def predict(
        self,
        /,
        texts: Iterable[str],
        k: int | None = None,
        threshold: float | None = None,
        **options: Unpack[PredictOptions],
    ) -> list[Prediction]:
        """Give each text a classifier's likeliest label or, if texts have several, those that apply.

        It can give the k likeliest instead, or all that reach `threshold`, or only those sure enough for a `precision`.
        """
        answer = await self._ask_of_texts("POST predict", texts, {"k": k, "threshold": threshold, **options})
        if answer.get("threshold", 0) is None:
            note = f"{self.ref} never reached that precision on held-out texts, so it gives no labels."
            warnings.warn_explicit(note, UserWarning, "nearword", 0)
        return [Prediction.parse(result) for result in answer["results"]]

    async def features(
        self, /, label: Word | None = None, k: int = 10, **options: Unpack[LanguageOption]
    ) -> dict[str, dict[str, float]]:
        """List, for one of a classifier's labels or for each, the words and pairs that speak most for it."""
        answer = await self._ask("GET features", label=None if label is None else as_text(label), k=k, **options)
        return {own["label"]: {item["text"]: item["weight"] for item in own["features"]} for own in answer["labels"]}

    async def score(self, texts: Iterable[str]) -> Matrix:
        """Say how plausible a Collobert & Weston model finds each text. NaN if it knows no word."""
        results = (await self._ask_of_texts("POST score", texts, {}))["results"]
        warn_of_unknown(result["unknown"] for result in results)
        return np.array([result["score"] for result in results], np.float32)
