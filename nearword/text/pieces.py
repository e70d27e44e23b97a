"""A pretrained model's own tokenizer, which cuts any text into pieces of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from string import ascii_letters, digits

from nearword.arrays import Array, Floats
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
        self._spells_ascii = not self._lacking(list(ascii_letters + digits))

    def doubtful_texts(self, texts: Sequence[str]) -> list[int]:
        """Find quickly, by their characters, the texts that may have words for which there are no pieces."""
        characters = {at: set(text) for at, text in enumerate(texts) if not (self._spells_ascii and text.isascii())}
        if not characters:
            return []
        lacking = self._lacking([one for one in set().union(*characters.values()) if not one.isspace()])
        return [at for at, own in characters.items() if not lacking.isdisjoint(own)]

    def _lacking(self, characters: list[str]) -> set[str]:
        """Find the characters that get no piece, either alone or inside a word."""
        alone = self.split(characters).lengths
        inside = self.split([f"q{character}q" for character in characters]).lengths
        return set(compress(characters, (alone == 0) | (inside == 0)))

    def split(self, texts: Sequence[str], max_pieces: int | None = None) -> Bags:
        """Give the ids of each text's pieces. Characters that the tokenizer lacks leave no trace."""
        return Bags(*self._tokenizer.tokenize(texts, max_pieces))


class PieceEncoder:
    """Pools a text's pieces in model2vec's own code, which is several times as fast as NumPy at it."""

    def __init__(self, definition: Array, vectors: Floats, pooling: PiecePooling) -> None:
        """Load the bytes of a tokenizer.json. Read-only vectors, as mapped ones are, are shared and not copied."""
        from model2vec_rs import StaticModel

        tokenizer = definition.tobytes().decode()
        self._model = StaticModel.from_arrays(tokenizer, vectors, pooling.normalizes, max_length=pooling.max_pieces)

    def encode(self, texts: Sequence[str]) -> Floats:
        """Give each text's vector. One with no piece gets zeros."""
        return self._model.encode(texts)
