"""Fetching a pretrained static model from Hugging Face. The server never opens an address, so the caller does."""

import os
import re
from pathlib import Path
from typing import Any

import httpx

from nearword.errors import InvalidRequest
from nearword.pacing import pace

_NAME = re.compile(r"(hf://)?(?P<name>[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*)")
# A path that is mistyped should not be sent anywhere.
_FILE_ENDING = re.compile(
    r"\.(vec|bin|txt|npz|csv|tsv|jsonl?|parquet|xlsx|nearword|zip|tar|t?gz|bz2|xz|zst|safetensors)$"
)
_ENDPOINT = "https://huggingface.co"
_TIMEOUT_SECONDS = 60
_SUBFOLDER = "0_StaticEmbedding/"  # where sentence-transformers may keep the table


def hub_name(data: Any) -> str | None:
    """Give the model that a string such as minishlab/potion-base-8M names, unless it looks like a path here."""
    if not (isinstance(data, str) and (found := _NAME.fullmatch(data))):
        return None
    is_path = Path(data).exists() or Path(data).parent.exists() or _FILE_ENDING.search(data)
    return found["name"] if data.startswith("hf://") or not is_path else None


def download(name: str, folder: Path) -> None:
    """Fetch the files that an import reads. HF_ENDPOINT and HF_TOKEN mean what they do to Hugging Face's tools."""
    address = f"{os.environ.get('HF_ENDPOINT', _ENDPOINT).rstrip('/')}/{name}/resolve/main/"
    # httpx sends it to no other host that a redirect names.
    headers = {"Authorization": f"Bearer {token}"} if (token := os.environ.get("HF_TOKEN")) else {}
    try:
        with httpx.Client(base_url=address, headers=headers, follow_redirects=True, timeout=_TIMEOUT_SECONDS) as http:
            modules = (folder / "modules.json").read_text() if _fetch(http, "modules.json", folder) else ""
            if modules and "StaticEmbedding" not in modules:  # before its gigabytes are fetched
                raise InvalidRequest(
                    f"{name} is no static model, and a transformer cannot be imported.", "bad_static_model"
                )
            _fetch(http, "config.json", folder)
            inside = _SUBFOLDER if _SUBFOLDER.rstrip("/") in modules else ""
            for file in ("tokenizer.json", "model.safetensors"):
                if not _fetch(http, inside + file, folder):
                    raise _not_given(name, f"it has no {file}")
    except httpx.HTTPStatusError as error:
        raise _not_given(name, f"status {error.response.status_code}; a private model needs HF_TOKEN") from error
    except httpx.HTTPError as error:
        raise _not_given(name, str(error) or type(error).__name__) from error


def _fetch(http: httpx.Client, path: str, folder: Path) -> bool:
    """Save one file, and tell whether there is one."""
    with http.stream("GET", path) as response:
        if response.status_code == httpx.codes.NOT_FOUND:
            return False
        with (folder / Path(path).name).open("wb") as file:
            for piece in response.raise_for_status().iter_bytes():
                pace()
                file.write(piece)
    return True


def _not_given(name: str, cause: str) -> InvalidRequest:
    message = f"There is no file {name!r} here, and Hugging Face did not give a model of that name ({cause})."
    return InvalidRequest(message, "download_failed")
