"""A pretrained model's own tokenizer, which cuts any text into pieces of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_letters, digits

from nearword.arrays import Array
from nearword.bags import Bags


@dataclass(frozen=True)
class PiecePooling:
    """How a static model makes a text's vector from the mean of its pieces."""

    max_pieces: int | None  # the rest of a longer text is not read
    normalizes: bool


class PieceTokenizer:
    def __init__(self, definition: Array) -> None:
        """Load the bytes of a tokenizer.json."""
        from model2vec_rs import Tokenizer  # only pretrained models need it

        self._tokenizer = Tokenizer.from_str(definition.tobytes().decode())
        self.size = self._tokenizer.vocab_size
        self._spells_ascii = bool(self.split([f"q{letter}q" for letter in ascii_letters + digits]).lengths.all())

    def may_lack(self, text: str) -> bool:
        """Tell quickly whether a text may have words for which there are no pieces."""
        return not (self._spells_ascii and text.isascii())

    def split(self, texts: Sequence[str], max_pieces: int | None = None) -> Bags:
        """Give the ids of each text's pieces. Characters that the tokenizer lacks leave no trace."""
        return Bags(*self._tokenizer.tokenize(texts, max_pieces))
