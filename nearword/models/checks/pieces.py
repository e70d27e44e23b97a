"""Checking someone else's tokenizer.json, so that no text can make it crash or fill the memory."""

from collections.abc import Iterator, Mapping
from typing import Any

from nearword import limits
from nearword.arrays import Array
from nearword.models.checks.arrays import ANY, check_array, check_matrix, parse_json, require
from nearword.text.pieces import PieceTokenizer

_MOST_TOKENS = 5_000_000
_MOST_STEPS = 100
_MOST_GROWTH = 1000  # of a text, by all the steps that lengthen it
_GROWTH = {"ByteLevel": 2, "NFKC": 3, "NFKD": 3, "BertNormalizer": 3, "Precompiled": 3, "Metaspace": 2}
_PROBE = "A tokenizer's first text: 12.5 naïve\t東京 Привет 😀 \x00 [UNK]"


def check_piece_table(heads: Mapping[str, Any], dim: int | None) -> None:
    """Check the static model among a model's heads, if there is one. Without `dim`, it may have any."""
    if heads.keys() & {"piece_vectors", "piece_tokenizer"}:
        size = check_piece_tokenizer(heads["piece_tokenizer"])
        dim = dim or heads["piece_vectors"].shape[-1]
        require(0 < dim <= limits.DIM, "piece_vectors has the wrong shape")
        check_matrix(heads, "piece_vectors", size, dim)


def check_piece_tokenizer(definition: Array) -> int:
    """Check a tokenizer, and return its number of tokens. Raises ValueError."""
    check_array("piece_tokenizer", definition, ("|u1",), ANY)
    fields = parse_json(definition.tobytes())
    steps = list(_steps([fields.get("normalizer"), fields.get("pre_tokenizer")]))
    require(len(steps) <= _MOST_STEPS and _growth(steps) <= _MOST_GROWTH, "its tokenizer lengthens texts too much")
    vocabulary = fields["model"]["vocab"]
    ids = [*(vocabulary.values() if isinstance(vocabulary, dict) else [len(vocabulary)])]
    ids += [token["id"] for token in fields.get("added_tokens") or ()]
    require(
        ids and max(ids) < min(_MOST_TOKENS, 2 * len(ids) + len(vocabulary)), "its tokenizer's ids are out of bounds"
    )
    require(not fields["model"].get("dropout"), "its tokenizer splits at random")
    try:
        tokenizer = PieceTokenizer(definition)
        tokenizer.split([_PROBE])
    except KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        raise ValueError(f"its tokenizer does not work ({error})") from None
    return tokenizer.size


def _steps(parts: list[Any]) -> Iterator[dict[str, Any]]:
    for part in filter(None, parts):
        yield part
        yield from _steps([*part.get("normalizers", ()), *part.get("pretokenizers", ())])


def _growth(steps: list[dict[str, Any]]) -> int:
    """Bound the factor by which some steps lengthen a text.

    Replacing one mark after another, each by itself between spaces, counts once: no step feeds the next.
    """
    growth = 1
    padded_marks: set[str] = set()
    for step in steps:
        mark = step.get("pattern", {}).get("String", "")
        content = step.get("content") or step.get("prepend") or ""
        if len(mark) == 1 and mark.strip() and content == f" {mark} " and mark not in padded_marks:
            padded_marks.add(mark)
        else:
            growth *= _GROWTH.get(step["type"], max(1, len(content) + (not mark)))
    return growth * (3 if padded_marks else 1)
