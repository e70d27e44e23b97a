"""What to say about a setting that does not exist."""

from collections.abc import Collection
from difflib import get_close_matches

from nearword.errors import quoted

_UPLOAD_OPTIONS = ("format", "encoding", "document", "delimiter", "member")
# gensim's, fastText's and pandas' names, in lower case and without underscores, with ours and how to set them.
_OTHERS_NAMES = {
    **dict.fromkeys(["vectorsize", "size", "dimension", "dimensions", "dims"], ("dim", "")),
    **dict.fromkeys(["alpha", "lr"], ("learning_rate", "")),
    **dict.fromkeys(["epoch", "iter", "iterations"], ("epochs", "")),
    **dict.fromkeys(["workers", "thread", "njobs"], ("threads", "")),
    **dict.fromkeys(["minn", "maxn", "bucket"], ("subwords", " set to true")),
    **dict.fromkeys(["topn", "topk", "n"], ("k", "")),
    **dict.fromkeys(["sep", "separator"], ("delimiter", "")),
    "ws": ("window", ""),
    "neg": ("negative", ""),
    "t": ("sample", ""),
    "shrinkwindows": ("dynamic_window", ""),
    "sg": ("type", " set to skipgram or cbow"),
    "hs": ("loss", " set to hierarchical"),
    "pretrainedvectors": ("init_from", ", with the name of an imported model"),
    "autotunevalidationfile": ("validation_dataset", ""),
    "restrictvocab": ("restrict_vocabulary", ""),
    "randomstate": ("seed", ""),
    "sheetname": ("member", ""),
}


def _key(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def nearest_field(name: str, fields: Collection[str]) -> tuple[str, str] | None:
    """Find the field that was probably meant, and say how to set it if that differs too."""
    key = _key(name[:100])
    if key in _OTHERS_NAMES and _OTHERS_NAMES[key][0] in fields:
        return _OTHERS_NAMES[key]
    by_key = {_key(field): field for field in fields}
    close = get_close_matches(key, by_key, n=1, cutoff=0.75)
    return (by_key[close[0]], "") if close else None


def unknown_field(name: str, fields: Collection[str]) -> str:
    problem = f"{quoted(name)} is not a field here."
    if nearest := nearest_field(name, fields):
        return f"{problem} Did you mean `{nearest[0]}`{nearest[1]}?"
    if "type" in fields and (nearest := nearest_field(name, _UPLOAD_OPTIONS)):
        return f"{problem} `{nearest[0]}` is an option of the upload."
    return f"{problem} The fields are: {', '.join(sorted(fields))}."
