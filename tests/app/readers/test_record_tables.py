"""Tables of documents, the types of their fields, and pairs."""

import io
import zipfile

import numpy as np
import pytest

from app.readers.field_types import typed
from app.readers.judgments import read_judgments
from app.readers.record_tables import ColumnChoice, read_records
from app.readers.source import Report
from nearword import InvalidRequest
from tests.samples import as_jsonl


def read(source, id_column=None, text_columns=(), usual=()):
    return read_records(
        source, ColumnChoice(id_column, text_columns), ColumnChoice(*usual), Report(), lambda size: None
    )


@pytest.mark.parametrize(
    ("content", "name", "ids", "text_columns"),
    [
        ("text,id,title\nsome words,7,A title\n", "a.csv", ["7"], ["title", "text"]),
        ("Product ID;Name;Brand;Price\nk1;Red mug;Acme;3,5\nk2;Pan;Bo;4\n", "a.csv", ["k1", "k2"], ["Name", "Brand"]),
        ("sku,description,url\n0012,a red mug,https://a.example/1\n", "a.csv", ["0012"], ["description", "sku"]),
        ("user_id,review\n1,very good mug\n1,a poor pan\n", "a.csv", ["1", "2"], ["review"]),
        ("d1\tthe first long text here\nd2\tthe second long text here\n", "a.tsv", ["d1", "d2"], ["2"]),
        ("id,text,price,added,\n7.0,some words,$3,31 Jan 2024,\n", "a.csv", ["7"], ["text"]),
        ("id,name,Item No,page_no\n1,Mug,4471001,12\n", "a.csv", ["1"], ["name", "Item No"]),
        ("item,title\n10002,Globe\n10080,Fan\n85123A,Bag\n", "a.csv", ["10002", "10080", "85123A"], ["title", "item"]),
        (
            "title,ref,sold\nGlobe,10002,10003\nFan,10080,10081\nBag,85123A,85124\n",
            "a.csv",
            list("123"),
            ["title", "ref"],
        ),
        ("first line\n\nthird line\n", "a.txt", ["1", "3"], ["text"]),
        ('{"_id": "a", "body": "words", "embedding": [0.1, 0.2], "at": "2024-01-02"}', "a.jsonl", ["a"], ["body"]),
    ],
)
def test_the_ids_and_the_text_need_no_setting(source, content, name, ids, text_columns):
    table = read(source(content, name))
    assert (table.ids, table.text_columns) == (ids, text_columns)


def test_files_are_documents_under_their_names(source):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in {"b/one.md": "# One\n\nfirst", "empty.txt": "\n", "two.txt": "second"}.items():
            archive.writestr(name, text)
    table = read(source(packed.getvalue(), "a.zip", document="file"))
    assert dict(zip(table.ids, table.cells["text"], strict=True)) == {"b/one.md": "# One\n\nfirst", "two.txt": "second"}
    by_line = read(source(packed.getvalue(), "a.zip"))
    assert by_line.cells["file"] == ["b/one.md", "b/one.md", "two.txt"] and "`document`" in by_line.notes[0]
    assert read(source("<html><p>A page</p></html>", "a.html", document="file")).ids == ["a.html"]
    assert read(source("a\nb\n\n\nc\n", document="paragraph")).cells["text"] == ["a\nb", "c"]


def test_columns_are_judged_as_a_whole_and_a_rejected_id_is_noted(source):
    rows = [f"A{max(n, 1)},Mug,{'fragile lid ' + str(n) if n > 1200 else 0},1.{n}" for n in range(1400)]
    table = read(source("\n".join(["sku,name,notes,version", *rows]), "a.csv"))
    assert table.text_columns == ["name", "notes", "sku"] and table.field("version").values[10] == "1.10"
    assert table.notes == ["'sku' has 'A1' more than once, so it does not give the ids."]


def test_a_parents_columns_are_used_only_where_the_table_has_them(source):
    usual = ("ref", ["body"])
    table = read(source("ref,title,body\nx,One,Two\n", "a.csv"), usual=usual)
    assert (table.ids, table.text_columns) == (["x"], ["body"])
    assert read(source("Hello, world\n"), usual=usual).cells == {"text": ["Hello, world"]}


def test_a_key_that_first_appears_in_the_last_record_is_kept(source):
    rows = [*({"id": number, "text": "words"} for number in range(13_000)), {"id": "last", "text": "b", "late": "x"}]
    assert read(source(as_jsonl(rows), "a.jsonl")).cells["late"] == [""] * 13_000 + ["x"]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("id,text\na,one\nb,two\na,three\n", {}, r"line 4: the id 'a' is also that of 'a.csv', line 2"),
        ("id,text\na,one\n,two\n", {}, "line 3: the row has no 'id'"),
        ("id,text\na,one\n", {"id_column": "key"}, "no column 'key'.*`id_column`"),
        ("id,text\na,one\n", {"text_columns": ["body"]}, "no column 'body'.*`text_column`"),
        ("id,price\n1,2\n", {}, "no column of text"),
        ("id,text\n", {}, "no rows"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(source, content, options, cause):
    with pytest.raises(InvalidRequest, match=cause):
        read(source(content, "a.csv"), **options)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["1", "2.5", "", "N/A", "-3"], "number", [1, 2.5, None, None, -3]),
        (["3,5", "1.200,25"], "number", [3.5, 1200.25]),
        (["1,200.5", "7", "1,000,000"], "number", [1200.5, 7, 1_000_000]),
        (["$3.50", "$1,200.00", "#DIV/0!"], "number", [3.5, 1200, None]),
        (["1 250,75 €", "３,５ €"], "number", [1250.75, 3.5]),
        (["1.200", "950"], "text", ["1.200", "950"]),
        (["1.125", "2"], "number", [1.125, 2]),
        (["$3", "€3"], "text", ["$3", "€3"]),
        (["31/01/2024", "01/02/2024 10:30"], "time", ["2024-01-31", "2024-02-01T10:30:00"]),
        (["01/02/2024"], "text", ["01/02/2024"]),  # in January or in February
        (["1.2.10", "2.4.11"], "text", ["1.2.10", "2.4.11"]),
        (["1,200", "950"], "text", ["1,200", "950"]),  # 1200 or 1.2
        (["01234", "90210"], "text", ["01234", "90210"]),
        (["12345678901234567890"], "text", ["12345678901234567890"]),
        (["NA", "DE"], "text", ["NA", "DE"]),
        (["TRUE", "false"], "boolean", [True, False]),
        (["2024-01-31", "2024-02-01T10:00:00Z"], "time", ["2024-01-31", "2024-02-01T10:00:00Z"]),
        (["Comedy|Drama", "Horror", ""], "list", [["Comedy", "Drama"], ["Horror"], None]),
        (["['a', 'b']", "[]"], "list", [["a", "b"], []]),
    ],
)
def test_a_column_gets_the_type_of_all_its_cells(cells, kind, values):
    assert typed(cells) == (kind, values)


def judgments(source):
    return read_judgments(source, "sku", lambda ids: np.array(["abc".find(id) for id in ids], int), Report())


@pytest.mark.parametrize(
    "content",
    [
        "query,id,relevance\nred mug,b,2\nRed  Mug,a,1\npan,c,1\nred mug,b,1\npan,a,0\n",
        "clicks;sku;Search term\n2;b;red mug\n1;a;red mug\n1;c;pan\n1;b;red mug\n",
        "query_id,user_id,query,id,rel\n1,u,red mug,b,2\n1,u,red mug,a,1\n2,u,pan,c,1\n1,v,red mug,b,1\n",
        "red mug\tb\t2\nred mug\ta\t1\npan\tc\t1\nred mug\tb\t1\n",
    ],
)
def test_pairs_are_grouped_by_query(source, content):
    read = judgments(source(content, "a.csv"))
    assert read.queries == ["red mug", "pan"] and read.documents.offsets.tolist() == [0, 2, 3]
    assert [read.documents.rows.tolist(), read.gains.tolist(), read.weights.tolist()] == [
        [0, 1, 2],
        [1, 2, 1],
        [1, 3, 1],
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("query,id\nmug,a\npan,z\n", "line 3: no document has the id 'z'. 1 of its 2 rows"),
        ("query,id,relevance\nmug,a,high\n", "line 2: the relevance 'high'"),
        ("id,query,product_id\n1,mug,a\n", "both 'id' and 'product_id'"),
        ("query-id,corpus-id,score\n1,a,1\n", "needs a column `query`"),
        ("query,id,relevance\nmug,a,0\n", "no row with"),
    ],
)
def test_bad_pairs_are_refused_with_their_cause(source, content, cause):
    with pytest.raises(InvalidRequest, match=cause):
        judgments(source(content, "a.csv"))
