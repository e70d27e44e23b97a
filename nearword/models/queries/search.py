"""Searching a model's documents. A query that cannot be answered fails alone."""

from collections.abc import Iterator

from nearword.answers import Fields
from nearword.errors import BadInput, NotFound, quoted
from nearword.models.documents.collection import Documents
from nearword.models.documents.queries import Query, QueryReader
from nearword.models.documents.ranking import Ranking, rank
from nearword.models.model import MappedModel
from nearword.models.queries.requests import DocumentQuery, DocumentSearch, TextSearch
from nearword.models.records import FieldReader, listed_hits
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
    fields = FieldReader(records, request.fields)
    yield {"results": []}
    for asked in request.queries:
        pace()
        try:
            query = _read(asked, reader, documents)
        except NotFound as error:
            yield {"results": [{"error": error.as_dict()}]}
            continue
        hits = listed_hits(records.ids, fields, *rank(documents, query, ranking))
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
