"""Fetching a pretrained static model from Hugging Face. The server never opens an address, so the caller does."""

import re
from pathlib import Path
from typing import Any

from nearword.errors import InvalidRequest

_NAME = re.compile(r"(hf://)?(?P<name>[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*)")
# A path that is mistyped should not be sent anywhere.
_FILE_ENDING = re.compile(
    r"\.(vec|bin|txt|npz|csv|tsv|jsonl?|parquet|xlsx|nearword|zip|tar|t?gz|bz2|xz|zst|safetensors)$"
)
_FILES = [
    f"{folder}{name}"
    for folder in ("", "0_StaticEmbedding/")
    for name in ("model.safetensors", "tokenizer.json", "config.json", "modules.json")
]


def hub_name(data: Any) -> str | None:
    """Give the model that a string such as minishlab/potion-base-8M names, unless it looks like a path here."""
    if not (isinstance(data, str) and (found := _NAME.fullmatch(data))):
        return None
    is_path = Path(data).exists() or Path(data).parent.exists() or _FILE_ENDING.search(data)
    return found["name"] if data.startswith("hf://") or not is_path else None


def download(name: str) -> Path:
    """Fetch the files that an import reads, into Hugging Face's own cache, and return their folder."""
    try:
        from huggingface_hub import snapshot_download
    except ModuleNotFoundError as error:
        raise ImportError(f"To fetch {name}, install nearword-client with its extra [hub].") from error
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES))
    except OSError as error:
        raise InvalidRequest(
            f"There is no file {name!r} here, and Hugging Face did not give a model of that name: "
            f"{str(error).strip().splitlines()[0]}",
            "download_failed",
        ) from error
