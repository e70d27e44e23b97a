"""Which format each of a dataset's files is in."""

import re
from collections.abc import Iterator

from app.readers.containers import File, files
from app.readers.decoding import first_lines, head_text, is_binary
from app.readers.source import Format, Report, Source
from app.readers.table import is_number
from nearword.errors import BadInput, quoted

_BY_SUFFIX: dict[str, Format] = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "json",
}
PLAINEST_TEXT_NAMES = (
    "text",
    "content",
    "body",
    "sentence",
    "document",
    "review",
    "comment",
    "message",
    "msg",
    "tweet",
)
_JSON_OBJECTS = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_JSON_STRINGS = re.compile(r'\s*(\[\s*){1,2}"(?:[^"\\\n]|\\.)*+"\s*+(?:,\s*["\d]|\][ \t]*(?:[,\]\r\n]|$))')
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
_WIKI_DUMP = re.compile(r"\s*(<\?xml[^>]*>\s*)?<mediawiki\b")
_XML = re.compile(r"\s*<\?xml\b")
_COLUMN_NAME = re.compile(r"[\w.-]*")
_ABOUT_THE_DATA = re.compile(
    r"(\./)?(README|([^/]+/)?LICEN[CS]E)(\.md|\.txt)?|(.*/)?(dataset_info\.json|_SUCCESS|_(committed|started)_\w+)"
)
_VECTOR_HEADER = re.compile(rb"(?:\xef\xbb\xbf)? *[0-9]{1,18} +([0-9]{1,4}) *[\r\n]")
_BETWEEN_FIELDS = re.compile(r'[ \t;\[\]"]+')
_BETWEEN_FIELDS_OR_COMMA = re.compile(r'(?<=.)[ \t;\[\]",]+')  # a first mark may be the word
_FRACTION = re.compile(r"\d[.,]\d")
_HOW_TO_IMPORT = "Load it with a job of type `import` (`nearword import`, or `import_vectors` in Python)."
FASTTEXT_MAGIC = b"\xba\x16\x4f\x2f"


def refuse_web_page(file: File, otherwise: str = "") -> None:
    if _WEB_PAGE.match(head_text(file)):
        raise BadInput(
            f"{quoted(file.name)} is a web page, perhaps from a download that failed. Fetch the file again.{otherwise}",
            "web_page",
        )


def _refuse_markup(file: File) -> None:
    """Refuse documents whose words are mostly not their text."""
    if file.source.document == "file" and _WEB_PAGE.match(head_text(file)):
        return
    refuse_web_page(file, " To train on its text, upload it with `document` set to file.")
    if _WIKI_DUMP.match(head_text(file)):
        raise BadInput(
            f"{quoted(file.name)} is a wiki dump, full of templates and links. Get its text with WikiExtractor "
            "(python -m wikiextractor.WikiExtractor DUMP -o FOLDER), and upload that folder.",
            "unsupported_format",
        )
    if _XML.match(head_text(file)):
        raise BadInput(
            f"{quoted(file.name)} is XML, in which text and metadata look alike. Save its text as a table or, "
            "to train on all that stands between its tags, upload it with `format` set to text.",
            "unsupported_format",
        )


def refuse_vectors(file: File) -> None:
    if _holds_vectors(file):
        raise BadInput(
            f"{quoted(file.name)} holds word vectors, not text. {_HOW_TO_IMPORT} If it is text after all, "
            "upload it with `format` set to text.",
            "vector_file",
        )


def _holds_vectors(file: File) -> bool:
    header = _VECTOR_HEADER.match(file.head)
    if is_binary(file):
        return bool(header) or file.head.startswith((FASTTEXT_MAGIC, b"\x93NUMPY"))
    rows = list(map(_fields, first_lines(file, 20)))
    rows = rows[1:] if header or len(rows) > 2 else rows
    dims = [trailing_numbers(row) for row in rows]
    if header:
        return bool(dims) and 2 * dims.count(int(header[1])) > len(dims)
    # Rows of whole numbers may be ids.
    has_fractions = any(_FRACTION.search(field) for row in rows for field in row[1:])
    return has_fractions and dims[0] > 1 and 4 * dims.count(dims[0]) > 3 * len(dims)


def _fields(line: str) -> list[str]:
    """Split at spaces, tabs, semicolons and brackets, and at commas unless they may be decimal ones."""
    between = _BETWEEN_FIELDS if "." not in line and _BETWEEN_FIELDS.search(line) else _BETWEEN_FIELDS_OR_COMMA
    return list(filter(None, between.split(line.strip(" \t"))))


def trailing_numbers(fields: list[str]) -> int:
    """Count the numbers that follow a word. Zero if more than two words come first."""
    words = max((at for at, field in enumerate(fields) if not is_number(field)), default=0) + 1
    return max(0, len(fields) - words) if words <= 2 else 0


def _json_format(file: File, head: str) -> Format:
    first, *others = re.split(r"[\r\n]+", head.strip(), maxsplit=1)
    if _ARRAY_OF_OBJECTS.match(head) or (others and not first.rstrip().endswith(("}", "]", '"'))):
        return "json"
    return "jsonl" if others or _BY_SUFFIX.get(file.suffix) == "jsonl" else "json"


def format_of(file: File) -> Format:
    if file.is_model_archive:
        raise BadInput(f"{quoted(file.name)} is a nearword archive. {_HOW_TO_IMPORT}", "model_archive")
    if file.source.format == "xlsx":
        raise BadInput(f"{quoted(file.name)} is not an Excel workbook. Leave out `format`.", "unsupported_format")
    if file.source.format:
        return file.source.format
    if file.head.startswith(b"PAR1") and b"\0" in file.head:
        return "parquet"
    if file.source.delimiter:
        return "csv"
    _refuse_markup(file)
    head = head_text(file)
    by_suffix = _BY_SUFFIX.get(file.suffix)
    if by_suffix in ("json", "jsonl") or _JSON_OBJECTS.match(head) or (not by_suffix and _JSON_STRINGS.match(head)):
        return _json_format(file, head)
    return by_suffix or _format_by_header(first_lines(file, 1)[0][:1000])


def _format_by_header(line: str) -> Format:
    """Tell a table from plain text by its first line.

    Spreadsheets save tables as .txt, and an upload need not have a name. A header that names the text tells.
    """
    for delimiter in "\t,;|":
        cells = [cell.strip('"') for cell in line.split(delimiter)]
        names = {cell.strip(' "').lower() for cell in cells}
        are_names = all(map(_COLUMN_NAME.fullmatch, cells)) or (delimiter == "\t" and "text" in names)
        if len(cells) > 1 and are_names and not names.isdisjoint(PLAINEST_TEXT_NAMES):
            return "tsv" if delimiter == "\t" else "csv"
    return "text"


def readable_files(source: Source, report: Report) -> Iterator[tuple[File, Format]]:
    """Yield the dataset's files, less the pictures and such that an archive of texts often holds."""
    for file in files(source, report):
        if file.in_archive and not source.member and _ABOUT_THE_DATA.fullmatch(file.name):
            report.drop("files about the data, such as a README")
            continue
        format = format_of(file)
        is_expected = format == "parquet" or source.member or file.suffix in ("txt", *_BY_SUFFIX)
        if file.in_archive and not is_expected and is_binary(file):
            report.drop("binary files")
        else:
            report.format = report.format or format
            yield file, format
