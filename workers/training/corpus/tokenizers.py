"""Which tokenizer a job reads its text with."""

from dataclasses import replace

from app.readers.source import Source
from app.specs.base import TextFields
from nearword.errors import BadInput
from nearword.models.space import Space
from nearword.text.pipeline import Pipeline
from nearword.text.rules import new_tokenizer


def choose_pipeline(spec: TextFields, dataset: Source, parent: Space | None = None) -> Pipeline:
    """Take the parent's pipeline, or make one as the spec says, or else as the dataset's upload did."""
    hint = dataset.tokenizer
    if not parent:
        pipeline = Pipeline(spec.new_tokenizer(hint))
    elif parent.info.foreign_words and (spec.tokenizer or hint) == "whitespace" != parent.info.tokenizer.name:
        # Imported words may well be ids, or tokens that are to be taken as they are.
        pipeline = replace(parent.pipeline, tokenizer=new_tokenizer("whitespace"))
    else:
        _check_agreement(spec, parent)
        pipeline = parent.pipeline
    return pipeline


def _check_agreement(spec: TextFields, parent: Space) -> None:
    theirs = parent.info.tokenizer
    asked = {
        "tokenizer": spec.tokenizer not in (None, theirs.name),
        "keep_markup": bool(theirs.pattern) and spec.keep_markup == theirs.strips_markup,
        # In a model of two languages, it only picks one.
        "language": bool(spec.language and not parent.info.language)
        and new_tokenizer(theirs.name, spec.language).steps != new_tokenizer(theirs.name, theirs.language).steps,
    }
    for option, differs in asked.items():
        if differs:
            raise parent_reads_otherwise(option)


def parent_reads_otherwise(option: str) -> BadInput:
    return BadInput(
        f"`init_from` reads text in another way than `{option}` asks for, so their words would "
        f"not match. Leave out `{option}`, or start from another model.",
        "parent_mismatch",
    )
