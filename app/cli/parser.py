"""The commands and their options. `run` names the function, as module:function, that does each."""

import json
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError
from typing import Any, get_args

from nearword.field_names import nearest_field
from nearword.options import ExportFormat, SearchMode, Spaces

_WHERE_EXAMPLE = 'JSON, such as {"genres": "Comedy", "price": {"lt": 20}}'


def _conditions(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        raise ArgumentTypeError(f"it takes {_WHERE_EXAMPLE}") from None


def parse(arguments: list[str]) -> dict[str, Any]:
    """Read the command line. For an option that does not exist, name the nearest that does."""
    known, others = build_parser(arguments[0] if arguments else "").parse_known_args(arguments)
    options = vars(known)
    command: ArgumentParser = options.pop("command")
    if others:
        names = [name[2:] for name in command._option_string_actions if name.startswith("--")]
        nearest = nearest_field(others[0].partition("=")[0], [name.replace("-", "_") for name in names])
        advice = (
            f" Did you mean --{nearest[0].replace('_', '-')}{nearest[1]}?" if nearest and others[0][0] == "-" else ""
        )
        command.exit(2, f"{command.prog}: unrecognized arguments: {' '.join(others)}.{advice}\n")
    return options


def build_parser(chosen: str) -> ArgumentParser:
    """Build the parser. Job options come from the specs, which are slow to import, so only `chosen` gets them."""
    parser = ArgumentParser(prog="nearword", description="Train word embeddings, and query them.")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, run: str, help: str, *positionals: str, under: Any = commands) -> ArgumentParser:
        command: ArgumentParser = under.add_parser(
            name, help=help, description=help, argument_default=SUPPRESS, allow_abbrev=False
        )
        command.set_defaults(run=run, command=command)
        for positional in positionals:
            bare = positional.rstrip("?*+")
            command.add_argument(bare, nargs=positional[len(bare) :] or None)
        if run.startswith(("server:", "admin:")):
            command.add_argument("--data-dir", help="default: ./nearword-data")
        else:
            command.add_argument("--url", help="default: NEARWORD_URL, or http://127.0.0.1:8000")
            command.add_argument("--json", action="store_true", help="print JSON")
        return command

    _server_commands(add)
    _job_commands(add, chosen)
    _query_commands(add)
    _admin_commands(add, commands)
    return parser


def _server_commands(add: Any) -> None:
    serve = add("serve", "server:serve", "run the API and its job workers")
    serve.add_argument("--host", help="default: 127.0.0.1; any other needs a key")
    serve.add_argument("--port", type=int, help="default: 8000")
    serve.add_argument("--workers", type=int, help="job workers: 1 by default, 0 for an API alone")
    serve.add_argument("--api-processes", type=int, help="default: 1")
    serve.add_argument("--demo", action="store_true", help="train a demo model if there is no data yet")
    add("worker", "server:worker", "run one job worker")


def _job_commands(add: Any, chosen: str) -> None:
    from app.cli.spec_options import JOB_COMMANDS, add_spec_options

    for name, (help, positionals, _) in JOB_COMMANDS.items():
        command = add(name, f"jobs:{name.replace('import', 'import_vectors')}", help, *positionals)
        command.add_argument("--no-wait", action="store_true", help="print the job's id and return")
        _reading_options(command)
        if name == chosen:
            add_spec_options(command, name)
    preview = add("preview", "jobs:preview", "show how a file or dataset will be read", "data")
    _reading_options(preview)
    preview.add_argument("--text-column", action="append")
    for option in ("tokenizer", "language", "session-column", "item-column", "item-separator", "time-column", "rows"):
        preview.add_argument(f"--{option}")
    preview.add_argument("--keep-markup", action="store_true")
    upload = add("upload", "jobs:upload", "upload a file or folder as a dataset", "data")
    _reading_options(upload)
    upload.add_argument("--tokenizer", help="for jobs that name none: whitespace, if the text is already tokenised")
    add("datasets", "jobs:datasets", "list the datasets")
    add("download", "jobs:download", "save a dataset's file, such as the output of an apply job", "id", "path")
    add("jobs", "jobs:jobs", "list the newest jobs, or show one", "id?").add_argument("--state")
    add("wait", "jobs:wait", "follow a job to its end", "id")
    add("cancel", "jobs:cancel", "cancel a job", "id")


def _reading_options(command: ArgumentParser) -> None:
    command.add_argument("--format", choices=["text", "csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
    command.add_argument("--delimiter", help="what separates a table's cells; default: whichever fits")
    command.add_argument("--member", help="the one file of an archive, or sheet of a workbook, to read")
    command.add_argument("--encoding", help="default: UTF-8")
    command.add_argument("--document", choices=["line", "paragraph", "file"], help="default: line")


def _query_commands(add: Any) -> None:
    add("models", "queries:models", "list the model versions, or show one", "model?")
    add("promote", "queries:promote", "make a version, such as wiki@2, the live one", "model")
    add("delete", "queries:delete", "delete a model version or a dataset", "target")
    add("compare", "queries:compare", "what changes from one version to another", "model", "other")

    search = add("search", "queries:search", "the documents that best answer a text", "model", "words*")
    search.add_argument("--id", help="find documents like this one instead")
    search.add_argument("--mode", choices=get_args(SearchMode), help="default: hybrid")

    recommend = add("recommend", "queries:recommend", "the best items after a history, oldest first", "model", "items*")
    recommend.add_argument("--allow", nargs="+", metavar="ITEM", help="only recommend these")
    recommend.add_argument("--deny", nargs="+", metavar="ITEM", help="never recommend these")
    recommend.add_argument("--explain", action="store_true", help="show the history's items that count most")
    items = add("items", "queries:items", "the items whose titles have some words", "model", "words+")

    neighbors = add("neighbors", "queries:neighbors", "the words nearest to the sum of some words", "model", "words*")
    neighbors.add_argument("--minus", nargs="+", metavar="WORD", help="words to subtract")
    neighbors.add_argument("--text", help="search by a text instead")
    neighbors.add_argument("--method", choices=["3cosadd", "3cosmul"])
    neighbors.add_argument("--to", help="the language of the answers")
    similarity = add("similarity", "queries:similarity", "the cosine of two words", "model", "first", "second")
    contexts = add("contexts", "queries:contexts", "the likeliest words near a word", "model", "word")
    vectors = add("vectors", "queries:vectors", "print words' vectors", "model", "words+")
    embed = add("embed", "queries:embed", "print the vectors of texts, or of standard input", "model", "texts*")
    score = add("score", "queries:score", "how plausible a Collobert & Weston model finds texts", "model", "texts*")
    predict = add("predict", "queries:predict", "classify texts, or standard input", "model", "texts*")
    predict.add_argument("--threshold", type=float, help="only labels whose probability reaches this")
    predict.add_argument("--precision", type=float, help="only labels sure enough to be right this often, such as 0.95")
    predict.add_argument("--explain", action="store_true", help="show the words that weigh most for and against")
    features = add(
        "features", "queries:features", "the words that speak most for each label, or one", "model", "label?"
    )
    for command in (embed, score, predict):
        command.add_argument("--file", help="take the texts from this file: plain text, or a table")
        command.add_argument("--text-column", action="append", help="for a table; default: the obvious one")
        _reading_options(command)

    export = add(
        "export", "queries:export", "save a whole version as an archive, or its vectors or neighbours", "model", "path?"
    )
    export.add_argument("--format", choices=get_args(ExportFormat), help="default: by the path's ending, or archive")
    export.add_argument("--verbatim", action="store_true", help="put no ' before words that a spreadsheet would run")
    export.add_argument("--spaces", choices=get_args(Spaces), help="for words that hold spaces")
    export.add_argument("--limit", type=int, help="only the commonest words")
    for command in (neighbors, export):
        command.add_argument("--min-count", type=int)
        command.add_argument("--min-score", type=float)
    for command in (search, recommend, neighbors):
        command.add_argument("--where", type=_conditions, help=_WHERE_EXAMPLE)
        command.add_argument("--field", action="append", dest="fields", help="a field to show; default: all")
        command.add_argument("--exact", action="store_true")
    for command in (search, recommend, items, neighbors, contexts, predict, features, export):
        command.add_argument("-k", "--k", type=int)
    for command in (neighbors, similarity, vectors, embed, predict, features, export):
        command.add_argument("--language", help="for a two-language model")


def _admin_commands(add: Any, commands: Any) -> None:
    keys = commands.add_parser("keys", help="manage API keys, on the server").add_subparsers(required=True)
    create = add("create", "admin:create_key", "make a key, and print it once", "name", under=keys)
    create.add_argument("--read-only", action="store_true")
    add("list", "admin:list_keys", "list the keys", under=keys)
    add("revoke", "admin:revoke_key", "revoke a key", "id", under=keys)
    add(
        "secrets", "admin:make_secrets", "put a database password and a first key in a folder, if it has none", "folder"
    )
    add("verify", "admin:verify", "check every stored file against its checksum, and rebuild damaged indexes")
    add("check-worker", "admin:check_worker", "succeed only if a worker on this machine is alive")
    add("backup", "admin:backup", "save the catalog, datasets and models to one file", "path")
    add("restore", "admin:restore", "fill an empty server from a backup", "path")
