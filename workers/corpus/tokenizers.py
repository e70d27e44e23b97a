"""Which tokenizer a job reads its text with."""

from dataclasses import replace

from app.embeddings.space import Space
from app.errors import BadInput
from app.specs.base import TextFields
from app.text.pipeline import Pipeline
from app.text.rules import new_tokenizer
from workers.context import Job


def choose_pipeline(job: Job, spec: TextFields, dataset_id: str, parent: Space | None = None) -> Pipeline:
    """Take the parent's pipeline, or make one as the spec says, or else as the dataset's upload did."""
    hint = job.dataset(dataset_id).tokenizer
    if not parent:
        pipeline = Pipeline(spec.new_tokenizer(hint))
    elif parent.info.foreign_words and (spec.tokenizer or hint) == "whitespace" != parent.info.tokenizer.name:
        # Imported words may well be ids, or tokens that are to be taken as they are.
        pipeline = replace(parent.pipeline, tokenizer=new_tokenizer("whitespace"))
    else:
        _check_agreement(spec, parent)
        pipeline = parent.pipeline
    job.choose(tokenizer=pipeline.tokenizer.name)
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
            raise BadInput(
                f"`init_from` reads text in another way than `{option}` asks for, so their words would "
                f"not match. Leave out `{option}`, or start from another model.",
                "parent_mismatch",
            )
