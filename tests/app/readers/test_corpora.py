"""Files as people save them give the same documents as a clean one, or an error that names the cause."""

import bz2
import csv
import gzip
import io
import json
import lzma
import subprocess
import sys
import tarfile
import zipfile
from datetime import datetime

import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.readers.containers import zstd
from app.readers.documents import documents
from app.readers.source import Report
from nearword import InvalidRequest
from nearword.errors import NearwordError
from nearword.text.rules import new_tokenizer

LINES = ["Zoë rows to the mill, slowly.", 'She said "no"; twice over.', "The mill is shut in winter."]
TEXT = "".join(f"{line}\n" for line in LINES)


def read(source, columns=(), report=None):
    return [
        tokens for text in documents(source, columns, report or Report()) if (tokens := new_tokenizer().tokenize(text))
    ]


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, content in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
    return data.getvalue()


def parquet(**columns):
    data = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.table(columns), data)
    return data.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    data = io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(data)
    return data.getvalue()


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


NUMBERED = list(enumerate(LINES))
RECORDS = [{"id": number, "text": line} for number, line in NUMBERED]
FRAME = pandas.DataFrame(RECORDS)
NESTED = [
    {"id": n, "review": {"text": line, "by": {"name": "Ann", "about": "I row and I walk"}}} for n, line in NUMBERED
]
MEMBERS = {
    "../../1.txt": LINES[0].encode(),
    "2.txt.gz": gzip.compress("\n".join(LINES[1:]).encode()),
    "__MACOSX/._1.txt": b"\0junk",
    "3.png": b"\x89PNG\0\0",
}
SAME = {
    "bom-crlf.txt": "\ufeff" + TEXT.replace("\n", "\r\n\r\n"),
    "cr.txt": TEXT.replace("\n", "\r"),
    "no-last-newline.txt": TEXT.strip(),
    "utf16le.txt": TEXT.encode("utf-16"),
    "utf16be.txt": ("\ufeff" + TEXT).encode("utf-16-be"),
    "misnamed-gzip.txt": gzip.compress(TEXT[:9].encode()) + gzip.compress(TEXT[9:].encode()),
    "a.bz2": bz2.compress(TEXT.encode()),
    "a.xz": lzma.compress(TEXT.encode()),
    "a.zst": zstd.compress(TEXT.encode()),
    "a.zip": zipped(MEMBERS),
    "a.tgz": tarred(MEMBERS),
    "comma.csv": table([("id", "text"), *NUMBERED]),
    "title.csv": table([("Export, spring", ""), ("", ""), ("ID", " TEXT "), *NUMBERED, ("", "")], delimiter=";"),
    "bare-title.csv": "My export\n\n" + table([("No", "What was said"), *NUMBERED]),
    "hint.csv": "sep=|\n" + table([("id", "text"), *NUMBERED], delimiter="|"),
    "breaks.csv": table([("id", "body"), *((n, line.replace(" ", "\r\n", 1)) for n, line in NUMBERED)]),
    "no-header.csv": table(NUMBERED),
    "bars.csv": table([("id", "text"), *NUMBERED], delimiter="|"),
    "titles.csv": "text\n" + TEXT.replace(" the ", " | the | "),
    "summary.csv": table([("reviewText", "summary"), *((line, "Five Stars") for line in LINES)]),
    "decompressed.csv.gz": table([("id", "text"), *NUMBERED]),
    "one-column.csv": "text\n" + TEXT,
    "quoted-column.csv": table([["Review"], *([line] for line in LINES)], quoting=csv.QUOTE_ALL),
    "joined.csv": table([("id", "text"), NUMBERED[0], ("id", "text"), *NUMBERED[1:]]),
    "pandas-index.csv.gz": gzip.compress(
        table([("", "lang", "remark"), *((n, "en", line) for n, line in NUMBERED)]).encode()
    ),
    "index-only.csv": table([("", "text"), *NUMBERED]),
    "links.csv": table(
        [("link", "remark"), *((f"https://a.example/some/long-path/{n}", line) for n, line in NUMBERED)]
    ),
    "stray-quotes.tsv": f'id\ttext\n0\t"{LINES[0]}\n1\t{LINES[1]}\n2\t{LINES[2]}"\n',
    "excel-unicode.txt": table([("id", "text"), *NUMBERED], delimiter="\t").encode("utf-16"),
    "records": "".join(json.dumps({"id": n, "text": line}) + "\n\n" for n, line in [(9, None), *NUMBERED]),
    "a.parquet": parquet(id=[0, 1, 2, 3], text=[*LINES, None]),
    "tokens.parquet.gz": gzip.compress(parquet(tokens=[line.split() for line in LINES])),
    "nul.txt": TEXT.replace("mill", "mi\0ll", 1) + "\0" * 500,
    "labelled.txt": "".join(f"__label__a __label__b {line}\n" for line in LINES),
    "csv-with-no-name": table([("id", "text"), *NUMBERED]),
    "array.json": json.dumps(RECORDS, indent=1),
    "array.jsonl": json.dumps(RECORDS),
    "strings.json": json.dumps(LINES),
    "indented-records.json": "".join(json.dumps(record, indent=1) for record in RECORDS),
    "wrapped.json": json.dumps({"title": "My export of spring", "data": RECORDS}),
    "lists.json": json.dumps(FRAME.to_dict("list")),
    "series.json": FRAME["text"].to_json(),
    **{f"{orient}.json": FRAME.to_json(orient=orient) for orient in ("columns", "index", "split", "table", "values")},
    "named-rows.json": FRAME.set_axis(list("abc")).to_json(),
    "nested.json": json_lines(NESTED),
    "nested.parquet": parquet(review=[record["review"] for record in NESTED]),
    "outer-text.jsonl": json_lines(record | {"quoted": {"text": "said by another one"}} for record in RECORDS),
    "messages.jsonl": json_lines({"turns": [{"role": "user", "content": line}]} for line in LINES),
    "sheet.xlsx": workbook(Data=[["Export"], [], [None, "id", "text"], *([None, *row] for row in NUMBERED)]),
    "notes.xlsx": workbook(Notes=[["Exported in spring"]], Data=[["id", "text"], *NUMBERED]),
    "total.csv": table([("text", "price"), *((line, 2) for line in LINES), ("Total", 6)]),
    "side-note.xlsx": workbook(Data=[["id", "text"], [*NUMBERED[0], None, "checked"], *NUMBERED[1:]]),
    "stray-object.jsonl": json_lines([*(record | {"ua": "Mozilla five on Linux"} for record in RECORDS), {"text": {}}]),
    "deep.json": json.dumps({"status": "ok", "data": {"users": [{"name": "Ann"}], "items": RECORDS}}),
    "export.txt": table([("id", "review", "user"), *((*row, "ann") for row in NUMBERED)], delimiter="\t"),
    "with-readme.zip": zipped({"README.md": "About this data", "LICENSE": "Terms", "a.txt": TEXT}),
    "sheet.zip": zipped({"a.xlsx": workbook(Data=[["id", "text"], *NUMBERED])}),
    "colons.csv": "".join(f"{number}::{line}\n" for number, line in NUMBERED),
    "table.zip": zipped({"a.csv": table([("id", "text"), *NUMBERED])}),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_as_a_clean_file(source, name):
    assert read(source(SAME[name], name)) == [new_tokenizer().tokenize(line) for line in LINES]


def test_a_first_row_is_never_lost_in_silence(source):
    assert len(read(source("A11,Red shoes\nA12,Blue hat for women\nA13,Green coat for men\n", "a.csv"))) == 3
    unclear = source("red shoes\nblue hat\ngreen coat\n", "a.csv")
    report = Report()
    assert len(read(unclear, report=report)) == 2 and "by number" in "".join(report.dropped)
    assert len(read(unclear, ["1"])) == 3


def test_a_data_frames_numbered_header_names_its_columns(source):
    content = table([(0, 1), *(("good", line) for line in LINES)])
    assert read(source(content, "a.csv"), ["1"]) == [new_tokenizer().tokenize(line) for line in LINES]


REFUSED = {
    "latin.txt": (("fine\r\n" * 2 + TEXT).encode("cp1252"), "line 3: byte 0xeb, after 'Zo'.*`encoding`"),
    "picture.txt": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
    "no-bom-utf16.txt": (TEXT.encode("utf-16-le"), "utf-16-le"),
    "cut.gz": (gzip.compress(TEXT.encode())[:-9], "cut short"),
    "cut.zip": (zipped(MEMBERS)[:-30], "cut short"),
    "cut.tgz": (tarred(MEMBERS)[:-9], "cut short"),
    "cut.parquet": (SAME["a.parquet"][:-9], "Parquet"),
    "letter.docx": (zipped({"[Content_Types].xml": "<Types/>"}), "Save it as CSV"),
    "download.txt": ("<!DOCTYPE html><p>Quota exceeded", "web page"),
    "two.csv": (table([("question", "answer"), LINES[:2], LINES[1:]]), "`text_column`.*'question', 'answer'"),
    "log.csv": ("agent,query\nMozilla (Mac like Gecko),red shoes\nMozilla (Mac like Gecko),hat\n", "'agent', 'query'"),
    "clicks.csv": ("user,item,time\n1,SKU-A,5\n1,SKU-B,6\n", "`session_column`"),
    "ragged.csv": ("id,text\n1,one two three\n2,four, five six\n3,seven eight nine\n", "line 3.*3 cells"),
    "open-quote.csv": ('id,text\n1,one two three\n2,"four five\n3,six\n', "line 3.*quote"),
    "cut.json": (SAME["array.json"][:-2], "cut short"),
    "bad.json": (SAME["array.json"].replace('"id": 1,', '"id": 1'), "line 8: expecting ','"),
    "splits.json": (json.dumps({"train": RECORDS, "test": RECORDS}), "several lists: 'train', 'test'"),
    "nested.jsonl": (json_lines({"a": {"x": line}, "b": {"y": line}} for line in LINES), "`text_column`.*'a.x', 'b.y'"),
    "dump.xml": ("<mediawiki><page><text>A [[mill]]</text></page></mediawiki>", "wiki dump.*WikiExtractor"),
    "feed.xml": ('<?xml version="1.0"?><item><id>a7</id></item>', "is XML"),
    "glove.txt": ("the 0.418 0.24 -0.41\n, 0.013 0.23 -0.16\nof 0.7 0.5 -0.4\n", "`import`"),
    "word2vec.txt": ("2 3\noak 1 0 0\nelm 0 1 0\n", "`import`"),
    "word2vec.bin": (b"1 2\noak \0\0\x80?\0\0\0?\n", "`import`"),
    "vectors.csv": (",0,1,2\noak,0.5,0.25,1.5\nelm,0.1,0.2,0.3\n", "`import`"),
    "lists.txt": ("the\t[0.4, 0.2, -0.4]\nof\t[0.7, 0.5, -0.4]\n", "`import`"),
    "chat.csv": ("when,message\nWed Oct 10 UTC,love it\nThu Oct 11 UTC,no\n", "`text_column`.*'when', 'message'"),
    "sheets.xlsx": (workbook(One=[["text"], LINES[:1]], Two=[["text"], LINES[1:2]]), "`member`.*'One', 'Two'"),
    "broken.xlsx": (zipped({"xl/workbook.xml": "<w"}), "Excel workbook"),
    "nested.gz": (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), "too many times"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refused_with_the_cause(source, name):
    content, message = REFUSED[name]
    with pytest.raises(NearwordError, match=message):
        read(source(content, name))


def test_options_settle_what_is_unclear(source):
    clean = read(source(TEXT))
    assert (
        read(source(TEXT.encode("cp1252"), encoding="cp1252"))
        == read(source(TEXT.encode("utf-8-sig"), encoding="cp1252"))
        == clean
    )
    assert read(source(REFUSED["two.csv"][0], "two.csv"), ["Answer", "question"]) == [
        clean[1] + clean[0],
        clean[2] + clean[1],
    ]
    assert read(source(SAME["comma.csv"], "upload", format="csv")) == clean


@pytest.mark.parametrize("format", [None, "csv"])
@pytest.mark.parametrize("row", ['{n},"{text}"', '"{text}"', "{n},{text}", '{n};"{text}"'])
def test_a_mark_inside_the_text_never_splits_it(source, row, format):
    texts = [f"warm bread number {word}; fresh rolls too" for word in ("one", "two", "six")]
    content = "".join(row.format(n=n, text=text) + "\n" for n, text in enumerate(texts))
    assert list(documents(source(content, "a.csv", format=format), [], Report())) == texts


def test_a_stated_format_or_delimiter_wins(source):
    def texts(content, **options):
        return list(documents(source(content, "a.csv", **options), ["2"], Report()))

    assert texts("1,a;b;c\n2,d;e;f\n", format="csv") == ["a;b;c", "d;e;f"]
    assert texts("1\ta,b\n2\tc,d\n", format="tsv") == texts("1;a,b\n2;c,d\n", delimiter=";") == ["a,b", "c,d"]
    assert texts('1 <|> a,b\n2 <|> "c <|> d"\n', delimiter=" <|> ") == ["a,b", "c <|> d"]
    assert read(source("a 0.5 0.25\nb 0.1 0.2\n", format="text")) == [["a", "0.5", "0.25"], ["b", "0.1", "0.2"]]
    assert len(read(source("10 20 30\n40 50 60\n70 80 90\n"))) == 3  # ids are not vectors


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_member_picks_one_file(source, pack):
    archive = pack({"set/train.txt": b"one", "set/test.txt.gz": gzip.compress(b"two"), "old/train.txt": b"three"})
    assert read(source(archive, member="set/train.txt")) == [["one"]]
    assert read(source(archive, member="test.txt.gz")) == [["two"]]
    for member, message in [("train.txt", "whole path"), ("dev.txt", "one of: .*'set/train.txt'")]:
        with pytest.raises(NearwordError, match=message):
            read(source(archive, member=member))
    with pytest.raises(NearwordError, match="Leave out `member`"):
        read(source(TEXT, member="a.txt"))


@pytest.mark.parametrize("line", ['["Yesterday"] is a song', '",' * 60 + " x", '"|' * 60 + "!\tb"])
def test_odd_first_lines_are_text(source, line):
    assert list(documents(source(f"{line}\nmore\n"), [], Report())) == [line, "more"]


def test_parquet_times_need_neither_pandas_nor_a_known_zone(source):
    nanoseconds = pyarrow.array([[{"at": 1}]], pyarrow.list_(pyarrow.struct({"at": pyarrow.timestamp("ns")})))
    elsewhere = pyarrow.array([1], pyarrow.timestamp("ms", "Mars/Olympus"))
    script = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("pandas", "pytz", "dateutil"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
from pathlib import Path
from app.readers.documents import documents
from app.readers.source import Report, Source
print(*documents(Source(Path(sys.argv[1]), "a.parquet"), [], Report()))
"""
    path = source(parquet(text=["warm bread"], events=nanoseconds, seen=elsewhere)).path
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "warm bread\n"


def test_a_deflate64_zip_is_named_as_such(source):
    content = bytearray(zipped({"a.txt": TEXT}))
    content[content.rindex(b"PK\1\2") + 10] = 9  # the method, in the central directory
    with pytest.raises(NearwordError, match="Deflate64"):
        read(source(bytes(content), "a.zip"))


def test_a_workbooks_cells_are_read_as_excel_shows_them(source):
    book = openpyxl.Workbook()
    data = io.BytesIO()
    for row in [["text"], [7], [2.0], [0.5], [True], [datetime(2024, 1, 2, 3, 4)], ["#N/A"], ["a_x000D_\nb"]]:
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(data)
    shown = ["007", "2", "0.5", "true", "2024-01-02T03:04:00", "", "a b"]
    assert list(documents(source(data.getvalue()), [], Report())) == shown


def test_what_is_not_text_is_counted(source):
    for name, dropped in [("nul.txt", {"NUL bytes": 501}), ("labelled.txt", {"fastText labels": 6})]:
        read(source(SAME[name], name), report=(report := Report()))
        assert report.dropped == dropped


def test_a_nested_key_is_named_by_its_path(source):
    assert read(source(SAME["nested.json"]), ["review.by.name"]) == [["ann"]] * 3
    with pytest.raises(NearwordError, match=r"no column 'review'.*'review\.text'"):
        read(source(SAME["nested.json"]), ["review"])


@given(size=st.integers(1, 30), name=st.sampled_from(["array.json", "columns.json", "indented-records.json"]))
def test_json_is_read_across_blocks(source, monkeypatch, size, name):
    monkeypatch.setattr("app.readers.decoding.BLOCK_BYTES", size)
    assert list(documents(source(SAME[name], name), [], Report())) == LINES


@given(size=st.integers(1, 12))
def test_documents_and_bad_bytes_are_found_across_blocks(source, monkeypatch, size):
    monkeypatch.setattr("app.readers.decoding.BLOCK_BYTES", size)
    text = "é a\r\nb \r\n \r\n\r\nc\nd é\n\ne"
    assert read(source(text, document="paragraph")) == [["é", "a", "b"], ["c", "d", "é"], ["e"]]
    assert read(source(zipped({"1.txt": text, "2.txt": "f\ng"}), document="file")) == [list("éabcdée"), ["f", "g"]]
    with pytest.raises(NearwordError, match="line 8:"):
        read(source(text.encode() + b"\xff"))


CELLS = st.text('ab é",;\t\n', min_size=1, max_size=20).map(lambda cell: f"x{cell}")


@given(
    cells=st.lists(CELLS, min_size=1, max_size=8),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_cell_survives_a_spreadsheets_quoting(source, cells, delimiter, quoting):
    content = table(
        [("id", "text", "n"), *((at, cell, "1,5") for at, cell in enumerate(cells))],
        delimiter=delimiter,
        quoting=quoting,
    )
    assert list(documents(source(content, "a.csv"), [], Report())) == [cell.replace("\n", " ") for cell in cells]


@given(name=st.sampled_from(sorted(SAME)), at=st.integers(0, 400), cut=st.integers(0, 9), noise=st.binary(max_size=4))
def test_damaged_files_are_read_or_refused_but_never_crash(source, name, at, cut, noise):
    content = source(SAME[name]).path.read_bytes()
    at %= len(content)
    try:
        assert isinstance(read(source(content[:at] + noise + content[at + cut :], name)), list)
    except NearwordError as error:
        assert isinstance(error, InvalidRequest)


def test_limits_on_what_a_file_unpacks_to(source, monkeypatch):
    monkeypatch.setattr("app.limits.ARCHIVE_MEMBERS", 3)
    monkeypatch.setattr("app.limits.ROW_CHARACTERS", 1 << 20)
    bomb = b"word " * 1_000_000
    many = {f"{number}.txt": b"a" for number in range(4)}
    for content in (
        gzip.compress(bomb),
        zipped({"a.txt": bomb}),
        tarred({"a.txt": bomb}),
        parquet(text=["word " * 999] * 999),
    ):
        with pytest.raises(NearwordError, match="decompresses to more"):
            read(source(content, max_bytes=100_000))
    for content in (zipped(many), tarred(many)):
        with pytest.raises(NearwordError, match="more than 3 files"):
            read(source(content))
    with pytest.raises(NearwordError, match="a row or a JSON object of more than"):
        read(source(b"text\n" + bomb, "a.csv"))
