"""Searching a model's documents. A query that cannot be answered fails alone."""

from collections.abc import Iterator

from nearword import limits
from nearword.answers import Fields
from nearword.arrays import rounded
from nearword.errors import BadInput, NotFound, TooLarge, quoted
from nearword.models.documents.collection import Documents
from nearword.models.documents.queries import Query, QueryReader
from nearword.models.documents.ranking import Ranking, rank
from nearword.models.model import MappedModel
from nearword.models.nearest.searcher import Found
from nearword.models.queries.requests import DocumentQuery, DocumentSearch, TextSearch
from nearword.pacing import pace


def documents_of(model: MappedModel) -> Documents:
    if not model.documents:
        raise BadInput(f"{model.ref} holds no documents. Train a model of type search on them.", "wrong_model_type")
    return model.documents


def query_reader(model: MappedModel) -> QueryReader:
    return QueryReader(documents_of(model), model.encoder, model.spaces[0].info.tokenizer)


def search(model: MappedModel, request: DocumentSearch) -> Iterator[Fields]:
    documents = documents_of(model)
    records = documents.records
    reader = query_reader(model)
    allowed = documents.flag_passages(records.matching(request.where)) if request.where else None
    ranking = Ranking(request.k, request.mode, documents.info.word_weight, allowed, request.exact)
    names = list(records.info.fields) if request.fields is None else list(dict.fromkeys(request.fields))
    field_bytes = 0
    yield {"results": []}
    for asked in request.queries:
        pace()
        try:
            query = _read(asked, reader, documents)
        except NotFound as error:
            yield {"results": [{"error": error.as_dict()}]}
            continue
        found = rank(documents, query, ranking)
        field_bytes += records.size_of(found.rows, names)
        if field_bytes > limits.ANSWER_FIELD_BYTES:
            raise TooLarge(
                f"The hits' fields are over the limit of {limits.ANSWER_FIELD_BYTES:,} bytes. "
                "Name the `fields` that you need, lower `k`, or send smaller batches."
            )
        hits = _hits(documents, found, names)
        yield {"results": [{"hits": hits, "unknown": query.unknown, "corrections": query.corrections}]}


def search_text(model: MappedModel, request: TextSearch) -> Iterator[Fields]:
    batch = DocumentSearch(queries=[DocumentQuery(text=request.q)], k=request.k, mode=request.mode)
    for answer in search(model, batch):
        yield from answer["results"]


def _read(asked: DocumentQuery, reader: QueryReader, documents: Documents) -> Query:
    if asked.id is None:
        return reader.of_text(asked.text or "")
    [row] = documents.records.rows([asked.id]).tolist()
    if row < 0:
        raise NotFound(f"No document has the id {quoted(asked.id)}. Check it, or search by `text`.", "unknown_document")
    return reader.of_document(row)


def _hits(documents: Documents, found: Found, names: list[str]) -> list[Fields]:
    records = documents.records
    columns = records.ids.words(found.rows), rounded(found.scores, 6).tolist(), records.fields(found.rows, names)
    return [{"id": id, "score": score, "fields": fields} for id, score, fields in zip(*columns, strict=True)]
