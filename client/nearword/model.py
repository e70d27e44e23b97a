"""Queries on one model."""

import io
import json
import os
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import quote

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearword.errors import InvalidRequest, NearwordError, UnknownWord, from_answer, warn_of_unknown, warn_of_vocabulary
from nearword.records import Embedded, ModelInfo, Neighbors, Prediction
from nearword.transport import given
from nearword.uploads import Data
from nearword.values import as_terms, as_text, as_texts, column_names, listed

if TYPE_CHECKING:
    from nearword.client import Client

Matrix = NDArray[np.float32]
Terms = Iterable[str | tuple[str, float]] | Mapping[str, float]
Missing = Literal["raise", "nan"]
_WORDS_PER_REQUEST = 20_000  # within the server's limits at any dimension
_TEXTS_PER_REQUEST = 5_000
_NEIGHBORS_PER_REQUEST = 200_000
_AS_WORDS: dict[str, Callable[[Any], Any]] = {
    "word": as_text,
    **dict.fromkeys(["words", "allow", "deny"], as_texts),
    **dict.fromkeys(["positive", "negative"], as_terms),
}
_FORMATS = {".bin": "word2vec-binary", ".npz": "npz", ".zip": "projector", ".csv": "neighbors"}
_COMPRESSORS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def _with_words(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Ids may be given as numbers."""
    return {name: _AS_WORDS[name](value) if name in _AS_WORDS else value for name, value in given(dict(fields)).items()}


def _arrays(archive: bytes) -> dict[str, Any]:
    answer = dict(np.load(io.BytesIO(archive)))
    return answer | {name: json.loads(answer[name].item()) for name in ("unknown", "parts") if name in answer}


def _warn_of_parts(*answers: dict[str, Any]) -> None:
    warn_of_vocabulary([], {word: parts for answer in answers for word, parts in answer.get("parts", {}).items()})


class Model:
    """Methods take the server's other fields, such as `language`, as keyword arguments."""

    def __init__(self, client: "Client", ref: str) -> None:
        self.ref, self._client, self._transport = ref, client, client.transport
        self._path = f"/v1/models/{quote(ref, safe='@')}"

    def __repr__(self) -> str:
        return f"Model({self.ref!r})"

    def _post(self, route: str, **fields: Any) -> Any:
        answer = self._transport.post(f"{self._path}/{route}", _with_words(fields)).json()
        _warn_of_parts(answer)
        return answer

    def _get(self, route: str, **fields: Any) -> Any:
        answer = self._transport.get(f"{self._path}/{route}", **_with_words(fields))
        _warn_of_parts(answer)
        return answer

    def _in_parts(
        self, route: str, field: str, items: list[Any], size: int, binary: bool, options: dict[str, Any]
    ) -> list[Any]:
        """Every part is answered by the version that answered the first."""
        path, fields, start = self._path, _with_words(options), 0
        answers: list[Any] = []
        headers = {"Accept": "application/x-npz"} if binary else {}
        while not answers or start < len(items):
            part = items[start : start + size]
            try:
                response = self._transport.post(f"{path}/{route}", {field: part, **fields}, headers)
            except NearwordError as error:
                if error.code != "too_large" or len(part) <= 1:
                    raise
                size = len(part) // 2  # long texts, or wide vectors
                continue
            answers.append(_arrays(response.content) if binary else response.json())
            path, start = f"/v1/models/{answers[0]['model']}", start + size
        _warn_of_parts(*answers)
        return answers

    # The version

    def info(self) -> ModelInfo:
        return ModelInfo.parse(self._transport.get(self._path))

    def promote(self) -> ModelInfo:
        return ModelInfo.parse(self._transport.request("POST", f"{self._path}/promote").json())

    def delete(self) -> None:
        self._transport.request("DELETE", self._path, repeatable=False)

    def evaluate(self, /, data: Data, task: str, **options: Any) -> dict[str, Any]:
        """`task` is similarity, analogy, classification, translation or next_item."""
        return self._client.run(type="evaluate", model=self.ref, dataset=data, task=task, **options)

    def compare(self, /, other: "Model | str", **options: Any) -> dict[str, Any]:
        """What would change if `other` replaced this version."""
        ref = other if isinstance(other, str) else other.ref
        return dict(self._transport.get(f"{self._path}/compare", other=ref, **options))

    def export(self, /, path: str | os.PathLike[str], format: str | None = None, **options: Any) -> Path:
        """The name's ending gives the default format, and any compression. The file appears only once it is whole."""
        target = Path(path)
        partial, compressor = target.with_name(f"{target.name}.partial"), _COMPRESSORS.get(target.suffix.lower())
        format = format or _FORMATS.get(Path(target.stem if compressor else target).suffix.lower(), "word2vec-text")
        try:
            with (
                self._transport.stream(
                    "GET", f"{self._path}/export", params=given({"format": format, **options})
                ) as response,
                import_module(compressor or "io").open(partial, "wb") as file,
            ):
                file.writelines(response.iter_bytes())
            return partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    # Words

    def vocabulary(
        self, /, prefix: str | None = None, limit: int | None = None, **options: Any
    ) -> dict[str, int | None]:
        """Words with their counts, commonest first."""
        path = self._path if limit and limit <= 10_000 else f"/v1/models/{self.info().model}"
        items = self._transport.pages(
            f"{path}/vocabulary", prefix=prefix, limit=min(limit or 10_000, 10_000), **options
        )
        return {item["word"]: item["count"] for item in islice(items, limit)}

    def vectors(self, /, words: Iterable[str], missing: Missing = "raise", **options: Any) -> Matrix:
        """A row for each word. With `missing="nan"`, an unknown word's row is NaN."""
        words = as_texts(words)
        parts = self._in_parts("vectors", "words", words, _WORDS_PER_REQUEST, True, options)
        vectors: Matrix = np.concatenate([part["vectors"] for part in parts])
        if missing == "raise" and (unknown := [words[at] for at in np.flatnonzero(np.isnan(vectors[:, 0]))]):
            raise UnknownWord(
                f"{self.ref} lacks {len(unknown):,} of the words: {', '.join(map(repr, unknown[:5]))}. "
                'Leave them out, or pass missing="nan".',
                "unknown_word",
                {"words": unknown},
            )
        return vectors

    def similarity(self, /, first: str, second: str, **options: Any) -> float:
        [score] = self.similarities([(first, second)], **options)
        if np.isnan(score):
            raise UnknownWord(f"{self.ref} has no vector for {first!r} or for {second!r}.", "unknown_word")
        return float(score)

    def similarities(self, /, pairs: Iterable[tuple[str, str]], **options: Any) -> Matrix:
        """The cosine of each pair: NaN where a word is unknown."""
        items = list(map(as_texts, listed(pairs)))
        parts = self._in_parts("similarity", "pairs", items, _WORDS_PER_REQUEST // 2, False, options)
        return np.array([score for part in parts for score in part["scores"]], np.float32)

    def neighbors(
        self,
        /,
        word: str | int | Terms | None = None,
        k: int = 10,
        *,
        text: str | None = None,
        vector: ArrayLike | None = None,
        positive: Terms | None = None,
        negative: Terms | None = None,
        method: str | None = None,
        **options: Any,
    ) -> Neighbors:
        """The words nearest to a word, a text, a vector, or `positive` words less `negative` ones.

        A list in place of the word is `positive`, as in gensim. A dict gives each word a weight.
        Options: `allow`, `deny`, `min_count`, `min_score`, `exact`, `language`, `to`.
        """
        if isinstance(word, np.ndarray) and word.dtype.kind == "f" and vector is None:
            word, vector = None, word
        elif isinstance(word, Iterable) and not isinstance(word, str) and positive is None:
            word, positive = None, word
        query = given(
            {"word": word, "text": text, "vector": vector, "positive": positive, "negative": negative, "method": method}
        )
        if list(query) == ["word"] and not given(options):
            return Neighbors(self._transport.get(f"{self._path}/neighbors", word=as_text(word), k=k))
        [found] = self.neighbors_batch([query], k, **options)
        if isinstance(found, NearwordError):
            raise found
        return found

    def neighbors_batch(
        self, /, queries: Iterable[str | Mapping[str, Any]], k: int = 10, **options: Any
    ) -> list[Neighbors | NearwordError]:
        """Each query is a word, or a dict of `neighbors` arguments. One that fails gives its error."""
        queries = queries if column_names(queries) is None else as_texts(queries)
        items = [_with_words(q) if isinstance(q, Mapping) else {"word": as_text(q)} for q in listed(queries)]
        size = min(_WORDS_PER_REQUEST, _NEIGHBORS_PER_REQUEST // max(1, min(k, 1000)))
        parts = self._in_parts("neighbors", "queries", items, size, False, {"k": k, **options})
        results = (result for part in parts for result in part["results"])
        return [from_answer(r["error"]) if "error" in r else Neighbors(r) for r in results]

    def odd_one_out(self, /, words: Iterable[str], **options: Any) -> str:
        return str(self._post("odd-one-out", words=words, **options)["word"])

    def axis(self, /, positive: Terms, negative: Terms, words: Iterable[str], **options: Any) -> Matrix:
        """How far each word leans to `positive` (up to 1) or to `negative`. NaN if it is unknown."""
        return np.array(
            self._post("axis", positive=positive, negative=negative, words=words, **options)["scores"], np.float32
        )

    def contexts(self, word: str, k: int = 10) -> dict[str, float]:
        """The likeliest words near this one, with their probabilities."""
        found = self._get("contexts", word=word, k=k)["contexts"]
        return {item["word"]: item["probability"] for item in found}

    def map(self, /, word: str | None = None, limit: int = 1000, **options: Any) -> tuple[list[str], Matrix]:
        """The commonest words, or a word's neighbourhood, with places on a plane."""
        answer = self._get("map", word=word, limit=limit, **options)
        return answer["words"], np.array([answer["x"], answer["y"]], np.float32).T

    # Texts

    def tokenize(self, /, texts: Iterable[str], **options: Any) -> list[list[str]]:
        parts = self._in_parts("tokenize", "texts", as_texts(texts), _TEXTS_PER_REQUEST, False, options)
        return [tokens for part in parts for tokens in part["tokens"]]

    def embed(self, /, texts: Iterable[str], missing: Missing = "raise", **options: Any) -> Matrix:
        """A row for each text. With `missing="nan"`, a text with no known word gets a row of NaN.

        A `VocabularyWarning` lists the unknown words. `embed_with_coverage` returns them instead.
        """
        texts = as_texts(texts)
        vectors, coverage = embedded = self.embed_with_coverage(texts, **options)
        if missing == "raise" and not coverage.all():
            at = int(coverage.argmin())
            message = f"Text {at}, {texts[at][:80]!r}, has no word that {self.ref} knows."
            raise InvalidRequest(f'{message} Leave it out, or pass missing="nan".', "no_known_word")
        warn_of_unknown(embedded.unknown)
        return vectors

    def embed_with_coverage(self, /, texts: Iterable[str], **options: Any) -> Embedded:
        """The vectors, the share of each text's tokens that the model knows, and its other words."""
        parts = self._in_parts("embed", "texts", as_texts(texts), _TEXTS_PER_REQUEST, True, options)
        vectors = np.concatenate([part["vectors"] for part in parts])
        embedded = Embedded(vectors, np.concatenate([part["coverage"] for part in parts], dtype=np.float32))
        embedded.unknown = [words for part in parts for words in part["unknown"]]
        return embedded

    def predict(
        self, /, texts: Iterable[str], k: int | None = None, threshold: float | None = None, **options: Any
    ) -> list[Prediction]:
        """A classifier's likeliest label for each text, its k likeliest, or all that reach `threshold`."""
        options = {"k": k, "threshold": threshold, **options}
        parts = self._in_parts("predict", "texts", as_texts(texts), _TEXTS_PER_REQUEST, False, options)
        return [Prediction.parse(result) for part in parts for result in part["results"]]

    def score(self, texts: Iterable[str]) -> Matrix:
        """How plausible a Collobert & Weston model finds each text. NaN if it knows no word."""
        parts = self._in_parts("score", "texts", as_texts(texts), _TEXTS_PER_REQUEST, False, {})
        results = [result for part in parts for result in part["results"]]
        warn_of_unknown(result["unknown"] for result in results)
        return np.array([result["score"] for result in results], np.float32)
