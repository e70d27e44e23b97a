import gzip
import pickle
import struct
from pathlib import Path

import numpy as np
import pandas
import pytest
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors
from gensim.test.utils import datapath
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from app.readers import vectors as formats
from app.readers.source import Report
from app.readers.vectors.base import Extras
from nearword import InvalidRequest
from nearword.errors import NearwordError
from nearword.formats import vector_files
from nearword.formats.vector_files import Batch
from tests.app.readers.test_corpora import tarred, workbook, zipped
from tests.samples import as_npz

WORDS = ["oak", "Élan", "7"]
VECTORS = [[1, 0.5], [-0.25, 2], [0, 1e-3]]
FRAME = pandas.DataFrame(VECTORS, WORDS)
ROWS = "oak 1 0.5\nÉlan -0.25 2\n7 0 1e-3\n"


def binary(words, end=b"\n"):
    return b"3 2\n" + b"".join(
        word + b" " + struct.pack("<2f", *row) + end for word, row in zip(words, VECTORS, strict=True)
    )


def read(source):
    batches = list(formats.read(source, Report(), Extras(), source.path.parent))
    return [word for batch in batches for word in batch.words], np.concatenate(
        [batch.vectors for batch in batches] or [[]]
    )


SAME = {
    "word2vec": "3 2\n" + ROWS,
    "glove": ROWS,
    "windows": "\ufeff" + ("3 2\n" + ROWS).replace("\n", "\r\n"),
    "spaces": ("3 2\n" + ROWS).replace(" ", "  ").replace("\n", " \n\n"),
    "tabs": ROWS.replace(" ", "\t"),
    "commas": ROWS.replace(".", ","),
    "utf16": ("3 2\n" + ROWS).encode("utf-16"),
    "binary": binary([word.encode() for word in WORDS]),
    "packed binary": gzip.compress(binary([word.encode() for word in WORDS], b"")),
    "npz": as_npz(WORDS, np.array(VECTORS)),
    "tab after the word": "oak\t1 0.5\nÉlan\t-0.25 2\n7\t0 1e-3\n",
    "lists after a tab": "oak\t1.0,0.5\nÉlan\t-0.25,2\n7\t0.0,1e-3\n",
    "data frame": FRAME.to_csv(),
    "data frame with tabs": FRAME.rename_axis("word").to_csv(sep="\t"),
    "data frame with decimal commas": FRAME.to_csv(sep=";", decimal=","),
    "data frame with two indexes": FRAME.add_prefix("dim").reset_index(names="token").to_csv(),
    "table with no header": FRAME.to_csv(header=False).replace(",", ", "),
    "column of lists": pandas.DataFrame({"word": WORDS, "count": 9, "vector": VECTORS}).to_csv(index=False),
    "json": pandas.DataFrame({"id": WORDS, "embedding": VECTORS}).to_json(orient="records"),
    "parquet": FRAME.rename(columns=str).to_parquet(),
    "workbook": workbook(Vectors=[[None, 0, 1], *([word, *row] for word, row in zip(WORDS, VECTORS, strict=True))]),
    "zip": zipped({"README": "notes", "vectors.txt": ROWS}),
}


@pytest.mark.parametrize("kind", SAME)
def test_recognised_by_content(source, kind):
    words, vectors = read(source(SAME[kind], "misleading.csv"))
    assert words == WORDS
    assert_array_equal(vectors.astype(np.float32), np.float32(VECTORS))


def test_words_stay_as_spelt(source):
    words = ["new york", ".\xa0.", "\x85", "\xa0", "\u2028", "route 66", "1,2,3", "1,2,4"]
    assert read(source("".join(f"{word} 0.5 1.5\n" for word in words)))[0] == words


REFUSED = {
    "no words": "0.5\t0.1\t0.2\n-0.25\t1.0\t0.3\n",
    "says 4 words, but it holds 3": "4 2\n" + ROWS,
    "says 2 words, but it holds 3": "2 2\n" + ROWS,
    "says 3 words, but it holds 2": SAME["binary"][:-4],
    "NaN.* line 3": "3 2\n" + ROWS.replace("-0.25", "nan"),
    "huge number on line 1": ROWS.replace("0.5", "1e39"),
    "2 numbers on line 2": ROWS.replace("-0.25", "-0.25 3"),
    "2 numbers on line 3": ROWS.replace(" 1e-3", ""),
    "web page": "<html><body>Sign in</body></html>",
    "save_word2vec_format": pickle.dumps(KeyedVectors(2)),
    "not a plain array": as_npz(np.array(WORDS, object), np.array(VECTORS)),
    "3 words but 2 vectors": as_npz(WORDS, np.ones((2, 2))),
    "`member` set to one of: '100d.txt', '50d.txt'": zipped({"50d.txt": ROWS, "100d.txt": ROWS}),
    "has no vectors": "just some words\nand some more\n",
    "limit is 4,096": "1 999999999\n",
}


@pytest.mark.parametrize("message", REFUSED)
def test_refused_with_the_cause(workshop, source, message):
    with pytest.raises(NearwordError, match=message):
        workshop.run(type="import", dataset=source(REFUSED[message]))


def test_oddities_are_kept_and_reported(workshop):
    model = workshop.run(type="import", dataset=b"oak 1 0\nelm 0 0\noak 0 1\nash 1 1\nyew 2 2\n", limit=3)
    assert model.space().vectors.tolist() == [[1, 0], [0, 0], [1, 1]]
    assert (workshop.outcome.result["duplicates"], workshop.outcome.result["zero_vectors"]) == (["oak"], ["elm"])
    model = workshop.run(type="import", dataset=binary([b"oak", b"na\xc3", b"na\xc4"]))
    assert model.space().vocabulary.words([1, 2]) == workshop.outcome.result["escaped_words"] == ["na\\xc3", "na\\xc4"]


@pytest.mark.parametrize(
    "name", ["lee_fasttext_new.bin", "crime-and-punishment.bin", "lee_fasttext.bin", "non_ascii_fasttext.bin"]
)
def test_fasttext_models_give_fasttexts_own_vectors(workshop, name):
    content = Path(datapath(name)).read_bytes()
    if not content.startswith(formats.fasttext.MAGIC):  # from before 2017, and fastText itself refuses them
        with pytest.raises(NearwordError):
            workshop.run(type="import", dataset=content)
        return
    theirs = load_facebook_vectors(datapath(name))
    space = workshop.run(type="import", dataset=content).space()
    # gensim gives </s> n-grams, which fastText does not.
    words = [*(word for word in theirs.index_to_key if word != "</s>"), "landlady", "хозяюшка", "naïveté", "x"]
    assert_allclose(space.lookup(words).vectors, [theirs[word] for word in words], atol=1e-5)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_of_fasttexts_two_files_the_one_with_subwords_is_imported(workshop, source, pack):
    archive = pack({"m.vec": ROWS.encode(), "m.bin": Path(datapath("crime-and-punishment.bin")).read_bytes()})
    assert workshop.run(type="import", dataset=archive).space().info.subwords
    assert "Imported 'm.bin'" in workshop.outcome.result["notes"][0]
    assert len(workshop.run(type="import", dataset=source(archive, member="m.vec")).space().vocabulary) == 3


SPELLINGS = st.text(
    st.characters(exclude_characters=" \t\r\n\0\ufeff", exclude_categories=["Cs"]), min_size=1, max_size=6
)


@given(words=st.lists(SPELLINGS, min_size=1, max_size=6, unique=True), dim=st.integers(2, 5), data=st.data())
def test_exports_come_back_bit_for_bit_here_and_in_gensim(source, words, dim, data):
    vectors = data.draw(arrays(np.float32, (len(words), dim), elements=st.floats(-(2.0**50), 2.0**50, width=32)))
    table = Batch(words, vectors)
    for pieces, options in [
        (vector_files.word2vec_text(table), {}),
        (vector_files.word2vec_text(table, header=False), {"no_header": True}),
        (vector_files.word2vec_binary(table), {"binary": True}),
        (vector_files.npz(table), None),
    ]:
        file = source(b"".join(pieces))
        assert read(file)[0] == words and read(file)[1].tobytes() == vectors.tobytes()
        if options is not None:
            theirs = KeyedVectors.load_word2vec_format(file.path, **options)
            assert theirs.index_to_key == words and theirs.vectors.tobytes() == vectors.tobytes()


@settings(max_examples=400)
@given(
    kind=st.sampled_from([*SAME, "fasttext", "fasttext"]),
    at=st.integers(0, 600),
    cut=st.integers(0, 9),
    noise=st.binary(max_size=8),
)
def test_damaged_files_are_read_or_refused_but_never_crash(source, kind, at, cut, noise):
    content = (
        source(SAME[kind]).path.read_bytes()
        if kind in SAME
        else Path(datapath("crime-and-punishment.bin")).read_bytes()
    )
    at %= min(len(content), 600 if kind in SAME else 120)
    try:
        words, vectors = read(source(content[:at] + noise + content[at + (cut if kind in SAME else len(noise)) :]))
        assert len(words) == len(vectors)
    except NearwordError as error:
        assert isinstance(error, InvalidRequest)
