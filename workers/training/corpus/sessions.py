"""A table of events as a token file, with a session for each document."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from app.readers.sessions import SessionLog
from app.readers.source import Report, SessionColumns, Source
from nearword.errors import BadInput
from nearword.models.model import MappedModel
from nearword.text.tokenizer import Tokenizer
from workers.machine import release_freed_memory, require_memory
from workers.training.corpus.token_file import FINGERPRINTS_NAME, TOKENS_NAME, WordList, write_summary
from workers.training.inputs import Inputs

REPEATS = "events that repeat an item of their session"
_BYTES_PER_ID = 300  # for sorting the ids, beside what reading holds


@contextmanager
def open_log(
    source: Source,
    columns: SessionColumns,
    tokenizer: Tokenizer,
    inputs: Inputs,
    report: Report,
    keeps_names: bool = False,
) -> Iterator[SessionLog]:
    """Read a table of events, and lend it as sessions."""

    def check_memory(ids: int) -> None:
        remedy = "Check `item_column`, or use a sample of the sessions."
        require_memory(_BYTES_PER_ID * ids, f"Reading over {ids:,} different ids", remedy)

    with inputs.scratch() as folder:
        yield SessionLog(folder, tokenizer, keeps_names).read(source, columns, report, check_memory)
    release_freed_memory()


def trained_columns(model: MappedModel) -> SessionColumns:
    """Name the columns of a table like the one that a model of items was trained on."""
    _ = model.recommender  # any other model is refused
    spec = model.manifest.spec
    separator = spec.get("item_separator") or ""
    return SessionColumns(spec["session_column"], spec["item_column"], spec.get("time_column"), separator)


def encode_sessions(log: SessionLog, holdout: int, keeps_repeats: bool, folder: Path, report: Report) -> None:
    """Write the token file, less each session's last `holdout` events."""
    counts = np.zeros(len(log.items) + 1, np.int64)
    longest = 0
    with (folder / TOKENS_NAME).open("wb") as tokens, (folder / FINGERPRINTS_NAME).open("wb") as fingerprints:
        for sessions in log.parts():
            kept = sessions.steps_from_end() >= holdout
            report.drop("rows held out", np.count_nonzero(~kept))
            if not keeps_repeats:
                is_repeat = kept & (sessions.earlier_copies() > 0)
                report.drop(REPEATS, np.count_nonzero(is_repeat))
                kept &= ~is_repeat
            events = sessions.events.where(kept)
            ends = events.offsets[1:][events.lengths > 0]
            tokens.write(np.insert(events.rows + 1, ends, 0).astype(np.int32).data)
            fingerprints.write(np.insert(sessions.distinct_fingerprints()[kept], ends, 0).data)
            counts += np.bincount(events.rows + 1, minlength=len(counts))
            longest = max(longest, int(sessions.events.lengths.max()))
    if longest < holdout + 2:
        taken = f", and `holdout_last` takes {holdout:,}" if holdout else ""
        raise BadInput(
            f"No session has two items to learn from: the longest has {longest:,}{taken}. Check `session_column` or, "
            "if these are only the latest events, add their sessions' earlier ones. If a cell lists several items, "
            "set `item_separator` to what stands between them.",
            "no_context",
        )
    report.tokens = int(counts.sum())
    write_summary(folder, WordList.of(["", *log.items]), counts, report)
