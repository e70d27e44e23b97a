"""Queries and the documents that answered them: clicks to learn from, or judgments to score by."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from app.readers.recognition import readable_files
from app.readers.record_tables import is_id_name
from app.readers.source import Report, Source
from app.readers.table import Table, column_key, parse_number
from app.readers.tables import read_table
from nearword.arrays import Array, Ints, pack_pairs, unpack_pairs
from nearword.bags import Bags
from nearword.errors import BadInput, quoted
from nearword.text.hashing import hash_words

_QUERY_NAMES = ("query", "query_text", "search_query", "search_term", "search", "question", "q", "text")
_ID_NAMES = ("doc_id", "document_id", "corpus_id", "document", "doc", "id", "_id")
_RELEVANCE_NAMES = (
    "relevance",
    "relevant",
    "rel",
    "score",
    "grade",
    "label",
    "rating",
    "clicks",
    "clicked",
    "click",
    "count",
)
_OTHER_IDS = re.compile("q|search|user|customer|visitor|client|session|request|event|click|annotator|judge")
_BOOLEANS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_MOST_RELEVANCE = 1e9


@dataclass
class Judgments:
    queries: list[str]
    documents: Bags  # each query's, once each
    gains: Array  # for each of those: its highest relevance
    weights: Array  # and their sum, since a log of clicks repeats its rows

    def take(self, chosen: Ints) -> Judgments:
        entries = Bags(np.arange(len(self.gains)), self.documents.offsets).take(chosen).rows
        queries = [self.queries[at] for at in chosen.tolist()]
        return Judgments(queries, self.documents.take(chosen), self.gains[entries], self.weights[entries])

    def fingerprints(self) -> Array:
        """Hash the queries, whatever their case and spacing."""
        return hash_words(list(map(_plain, self.queries)))


def _plain(query: str) -> str:
    return " ".join(query.casefold().split())


def read_judgments(
    source: Source, id_column: str | None, rows_of: Callable[[Sequence[str]], Ints], report: Report
) -> Judgments:
    """Read rows of a query, an id and perhaps a relevance. `rows_of` finds documents by their ids."""
    numbers: dict[str, int] = {}
    queries: list[str] = []
    owners: list[int] = []
    documents = []
    relevances: list[float] = []
    id_names = [*filter(None, [id_column if id_column and column_key(id_column) != "id" else None]), *_ID_NAMES]
    for file, format in readable_files(source, report):
        table = read_table(file, format, [*_QUERY_NAMES, *id_names, *_RELEVANCE_NAMES])
        ids = []
        lines = []
        for line, cells in table.select(_columns(table, id_names)) if table.columns else ():
            query, id, *written = map(str.strip, cells)
            if not (query and id):
                report.drop("rows with no query or no id")
            elif (relevance := _relevance(written, table.name, line)) <= 0:
                report.drop("rows of relevance 0")
            else:
                if numbers.setdefault(_plain(query), len(queries)) == len(queries):
                    queries.append(query)
                owners.append(numbers[_plain(query)])
                relevances.append(relevance)
                ids.append(id)
                lines.append(line)
        documents.append(rows_of(ids))
        _refuse_strays(np.flatnonzero(documents[-1] < 0), ids, lines, table.name)
    if not queries:
        raise BadInput(f"{quoted(source.name)} has no row with a query, an id and a relevance above 0.", "no_pairs")
    report.rows = len(owners)
    keys, same = np.unique(pack_pairs(np.array(owners), np.concatenate(documents)), return_inverse=True)
    gains = np.zeros(len(keys))
    np.maximum.at(gains, same, relevances)
    own, rows = unpack_pairs(keys)
    return Judgments(
        queries, Bags(rows, own.searchsorted(np.arange(len(queries) + 1))), gains, np.bincount(same, relevances)
    )


def _columns(table: Table, id_names: list[str]) -> list[int]:
    """Find the query, the id and any relevance: by their names or, in a table with no header, in that order."""
    if table.columns in (["1", "2"], ["1", "2", "3"]):
        return list(range(len(table.columns)))
    query, id, relevance = (
        [at for name in names for at in table.find([name])][:1] for names in (_QUERY_NAMES, id_names, _RELEVANCE_NAMES)
    )
    others = [at for at in range(len(table.columns)) if at not in query + relevance]
    rivals = [
        at for at in others if is_id_name(table.columns[at]) and not _OTHER_IDS.match(column_key(table.columns[at]))
    ]
    id = id or (others if len(others) == 1 else rivals if len(rivals) == 1 else [])
    if id and column_key(table.columns[id[0]]) == "id" and (rivals := [at for at in rivals if at not in id]):
        raise BadInput(
            f"{quoted(table.name)} has both {quoted(table.columns[id[0]])} and {quoted(table.columns[rivals[0]])}. "
            "Name the one that holds the documents' ids `doc_id`, or remove the other.",
            "unclear_column",
            columns=table.columns[:1000],
        )
    if not (query and id):
        raise BadInput(
            f"{quoted(table.name)} needs a column `query`, with the queries' text, and a column `id`. It may have "
            f"`relevance` too. It has: {', '.join(map(quoted, table.columns[:50]))}.",
            "unclear_column",
            columns=table.columns[:1000],
        )
    return query + id + relevance


def _relevance(written: list[str], name: str, line: int) -> float:
    if not written:
        return 1.0
    relevance = _BOOLEANS.get(written[0].lower(), parse_number(written[0]))
    if relevance is None or relevance > _MOST_RELEVANCE:
        raise BadInput(
            f"{quoted(name)}, line {line:,}: the relevance {quoted(written[0])} is not a number up to "
            f"{_MOST_RELEVANCE:,.0f}. Correct or remove that row.",
            "bad_table",
        )
    return relevance


def _refuse_strays(strays: Ints, ids: list[str], lines: list[int], name: str) -> None:
    if len(strays):
        raise BadInput(
            f"{quoted(name)}, line {lines[strays[0]]:,}: no document has the id {quoted(ids[strays[0]])}. "
            f"{len(strays):,} of its {len(ids):,} rows name no document. Remove those, or check `id_column`.",
            "unknown_document",
            ids=list(dict.fromkeys(ids[at] for at in strays[:20].tolist())),
        )
