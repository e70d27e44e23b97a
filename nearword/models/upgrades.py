"""Manifests of earlier formats, brought up to the present one as they are read. Stored files never change."""

from dataclasses import asdict
from typing import Any

from nearword.text.tokenizer import Step, Tokenizer, TokenizerName

_FORMAT_1_WORD = r"{letters}(?:(?:['_\u200c\u200d]|[.,](?<=\d.)(?=\d)){letters})*|\n"
_FORMAT_1_STEPS = (
    Step("replace", r"[\xad\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufe00-\ufe0f\ufeff\U000e0100-\U000e01ef]"),
    Step("replace", "’", "'"),
    Step("replace", r"i\u0307", "i"),
    Step("NFC"),
)
_FORMAT_1_UNSPACED = (
    r"((?:[[\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
    r"&&[\p{L}\p{M}\p{Nl}]&&[\u0e00-\U0010ffff]]\p{M}*)+)"
)


def format_1_tokenizer(name: TokenizerName) -> Tokenizer:
    """Spell out the rules that format 1 only named."""
    if name == "whitespace":
        return Tokenizer(name)
    casing = [Step("lowercase", changes_ascii=True)] if name == "words" else []
    return Tokenizer(
        name,
        steps=(*casing, *_FORMAT_1_STEPS),
        unspaced=_FORMAT_1_UNSPACED,
        pattern=_FORMAT_1_WORD.format(letters=r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*"),
        ascii_pattern=_FORMAT_1_WORD.format(letters="[a-zA-Z0-9]+"),
    )


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    if manifest.get("format_version") == 1:
        spaces = [space | {"tokenizer": asdict(format_1_tokenizer(space["tokenizer"]))} for space in manifest["spaces"]]
        manifest = manifest | {"format_version": 2, "spaces": spaces}
    if manifest.get("format_version") == 2:
        manifest = manifest | {"format_version": 3, "head_config": manifest["traits"]}
    return manifest
