"""An open model."""

import json
from functools import cached_property
from pathlib import Path

from nearword.errors import BadInput, Conflict, quoted
from nearword.models.documents.collection import Documents
from nearword.models.files import Files
from nearword.models.items.recommender import Pairs, Recommender
from nearword.models.manifest import FORMAT_VERSION, MANIFEST_NAME, Manifest, RecommenderInfo
from nearword.models.nearest.indexed_rows import IndexedRows
from nearword.models.nearest.upgrades import upgraded_space_files
from nearword.models.piece_table import PieceTable
from nearword.models.space import Space
from nearword.models.text_encoder import TextEncoder


class MappedModel:
    """One version of a model, whose arrays are mapped from its files and so shared between processes."""

    def __init__(self, files: Files, ref: str) -> None:
        self.ref = ref
        self.bytes = sum(len(data) for name, data in files.items() if name != "checksums.json")
        fields = json.loads(bytes(files[MANIFEST_NAME]))
        if fields["format_version"] > FORMAT_VERSION:
            raise Conflict(f"{ref} was stored by a newer nearword. Upgrade this one to open it.")
        self.manifest = Manifest.model_validate(fields)
        self.head_config = self.manifest.head_config
        self._head_files = files.under("heads")
        self.heads = self._head_files.arrays()
        self.spaces = [
            Space(upgraded_space_files(files.under(f"spaces/{number}"), info.index.kind), info, self.manifest.spec)
            for number, info in enumerate(self.manifest.spaces)
        ]
        self.documents = Documents(files.under("documents"), held) if (held := self.manifest.documents) else None
        self._recommender: Recommender | None = None

    @cached_property
    def pretrained(self) -> PieceTable | None:
        """The static model that a search model or a classifier started from."""
        return PieceTable.among(self.heads)

    @cached_property
    def encoder(self) -> TextEncoder:
        """A search model's text encoder."""
        return TextEncoder(self.spaces[0], self.pretrained, self.head_config.unseen_length)

    @property
    def recommender(self) -> Recommender:
        """What recommends items. Any model of item sessions has one."""
        space = self.spaces[0]
        if not space.holds_items:
            raise BadInput(
                f"{self.ref} was not trained on item sessions. Train a model of type recommender on them.",
                "wrong_model_type",
            )
        if not (self._recommender and self._recommender.searcher is space.searcher):  # an index may have been rebuilt
            heads = self.heads
            self._recommender = Recommender(
                self.head_config.recommender or RecommenderInfo(),
                space.searcher,
                space.vocabulary.counts,
                heads.get("history_vectors"),
                Pairs(heads["pair_rows"], heads["pair_weights"]) if "pair_rows" in heads else None,
            )
        return self._recommender

    def indexed_rows(self) -> dict[str, IndexedRows]:
        """List the matrices that may have an index, by their folders."""
        spaces: dict[str, IndexedRows] = {f"spaces/{number}": space for number, space in enumerate(self.spaces)}
        return spaces | ({"documents": self.documents} if self.documents else {})

    @staticmethod
    def of_folder(folder: Path, ref: str) -> MappedModel:
        return MappedModel(Files.of_folder(folder), ref)

    def files(self) -> Files:
        """List the model's files in the present format, whichever it was stored in."""
        files = Files({MANIFEST_NAME: memoryview(self.manifest.as_json())})
        files |= {f"heads/{name}": data for name, data in self._head_files.items()}
        for folder, rows in self.indexed_rows().items():
            files |= {f"{folder}/{name}": data for name, data in rows.files.items()}
        return files

    def space(self, language: str | None = None) -> Space:
        """Choose the words and vectors of one language."""
        if len(self.spaces) == 1 and language in (None, self.manifest.spec.get("language")):
            return self.spaces[0]
        for space in self.spaces:
            if language is not None and space.info.language == language:
                return space
        if len(self.spaces) == 1:
            raise BadInput(f"{self.ref} has one language. Leave out `language` and `to`.", "unknown_language")
        names = " or ".join(quoted(space.info.language or "") for space in self.spaces)
        raise BadInput(f"{self.ref} has two languages. Set `language` to {names}.", "unknown_language")
