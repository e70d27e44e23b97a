"""An open model folder."""

from collections.abc import Collection
from pathlib import Path

from app.arrays import map_folder
from app.embeddings.manifest import FORMAT_VERSION, Manifest
from app.embeddings.space import Space
from app.errors import BadInput, Conflict, quoted


class Model:
    def __init__(self, folder: Path, ref: str, unindexed: Collection[int] = ()) -> None:
        """`unindexed` numbers the spaces whose indexes are not to be read."""
        self.ref = ref
        self.manifest = Manifest.model_validate_json((folder / "manifest.json").read_bytes())
        if self.manifest.format_version > FORMAT_VERSION:
            raise Conflict(f"{ref} was stored by a newer nearword. Upgrade this one to open it.")
        self.traits = self.manifest.traits
        self.heads = map_folder(folder / "heads")
        self.spaces = [
            Space(folder / "spaces" / str(number), info, self.manifest.spec, number not in unindexed)
            for number, info in enumerate(self.manifest.spaces)
        ]

    def space(self, language: str | None = None) -> Space:
        if len(self.spaces) == 1 and language in (None, self.manifest.spec.get("language")):
            return self.spaces[0]
        for space in self.spaces:
            if language is not None and space.info.language == language:
                return space
        if len(self.spaces) == 1:
            raise BadInput(f"{self.ref} has one language. Leave out `language` and `to`.", "unknown_language")
        names = " or ".join(quoted(space.info.language or "") for space in self.spaces)
        raise BadInput(f"{self.ref} has two languages. Set `language` to {names}.", "unknown_language")
