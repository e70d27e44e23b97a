"""From raw text to token ids, and learning phrases."""

import lzma
import re
from array import array
from collections import defaultdict
from itertools import count

from gensim.models.phrases import Phrases

from app.readers.documents import document_blocks
from app.readers.source import Report, Source
from benchmarks.harness import CORES, ratio, timed
from nearword.text.pipeline import Pipeline
from nearword.text.rules import new_tokenizer
from workers.training.corpus.encoder import encode_text
from workers.training.corpus.phrases import find_phrases, write_joined
from workers.training.corpus.token_file import TokenFile


def _re_loop(path):
    ids = defaultdict(count().__next__)
    tokens = array("i")
    pattern = re.compile(r"\w+(?:'\w+)*")
    with path.open(encoding="utf-8") as lines:
        for line in lines:
            tokens.extend(map(ids.__getitem__, pattern.findall(line.lower())))


def _gensim_phrases(sentences):
    frozen = Phrases(sentences).freeze()
    for sentence in sentences:
        frozen[sentence]


def _ours(path, folder):
    """Seconds to encode, and seconds to learn and apply phrases."""
    (folder / "joined").mkdir(parents=True, exist_ok=True)
    report = Report()
    pipeline = Pipeline(new_tokenizer())
    encoding, _ = timed(encode_text, document_blocks(Source(path, path.name), [], report), pipeline, folder, report)
    tokens = TokenFile(folder)
    return encoding, timed(lambda: write_joined(tokens, find_phrases(tokens, 5, CORES), folder / "joined"))[0]


def run(bench):
    plain = bench.write("wikipedia.txt", [lzma.decompress(bench.raw.read_bytes()).decode()])
    _ours(bench.write("warm.txt", ["new york " * 9]), bench.scratch / "warm")
    encoding, phrases = _ours(plain, bench.scratch / "once")
    peer, _ = timed(_re_loop, plain)
    yield ("Raw text to token ids", f"{encoding:.2f} s", f"Python `re` loop: {peer:.2f} s", ratio(peer, encoding))
    peer, _ = timed(_gensim_phrases, [line.split() for line in bench.tokenised.read_text().splitlines()])
    yield ("Learning and joining phrases", f"{phrases:.2f} s", f"gensim `Phrases`: {peer:.1f} s", ratio(peer, phrases))
    more_encoding, more_phrases = _ours(bench.repeated(plain, 10), bench.scratch / "tenfold")
    yield ("Token ids, 10× the text", f"{more_encoding:.1f} s, {ratio(more_encoding, encoding)} as long")
    yield "Phrases, 10× the text", f"{more_phrases:.1f} s, {ratio(more_phrases, phrases)} as long"
