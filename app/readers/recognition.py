"""Which format each of a dataset's files is in."""

import re
from collections.abc import Iterator

from app.errors import BadInput, quoted
from app.readers.containers import File, files
from app.readers.decoding import head_text, is_binary
from app.readers.source import Format, Report, Source

_BY_SUFFIX: dict[str, Format] = {
    "csv": "csv",
    "tsv": "tsv",
    "tab": "tsv",
    "jsonl": "jsonl",
    "ndjson": "jsonl",
    "json": "jsonl",
}
_JSON_RECORDS = re.compile(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_WEB_PAGE = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html)", re.IGNORECASE)
# Spreadsheets save tab-separated tables as .txt.
_TAB_HEADER = re.compile(r'(?=.*\t)(.*\t)?[ "]*text[ "]*(\t|\r|\n)', re.IGNORECASE)


def refuse_web_page(file: File) -> None:
    if _WEB_PAGE.match(head_text(file)):
        raise BadInput(
            f"{quoted(file.name)} is a web page, perhaps from a download that failed. Fetch the "
            "file again. To train on the markup itself, upload it with `format` set to text.",
            "web_page",
        )


def format_of(file: File) -> Format:
    if file.source.format:
        return file.source.format
    if file.head.startswith(b"PAR1") and b"\0" in file.head:
        return "parquet"
    refuse_web_page(file)
    head = head_text(file)
    if _JSON_RECORDS.match(head):
        return "jsonl"
    return _BY_SUFFIX.get(file.suffix) or ("tsv" if _TAB_HEADER.match(head[:1000]) else "text")


def readable_files(source: Source, report: Report) -> Iterator[tuple[File, Format]]:
    """The dataset's files, less the pictures and such that an archive of texts often holds."""
    for file in files(source, report):
        format = format_of(file)
        if file.in_archive and format != "parquet" and file.suffix not in ("txt", *_BY_SUFFIX) and is_binary(file):
            report.drop("binary files")
        else:
            report.format = report.format or format
            yield file, format
