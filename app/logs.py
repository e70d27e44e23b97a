"""Logs as one JSON object a line, so that no user's text can forge a line."""

import json
import logging
import sys
from datetime import UTC, datetime
from typing import Any

_logger = logging.getLogger("nearword")


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {"logger": record.name}),
        }
        if record.exc_info:
            entry["traceback"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.raiseExceptions = False  # a full disk under the log must not stop the service
    _logger.setLevel(logging.INFO)
    logging.getLogger("dbos").handlers = [handler]


def log(event: str, **fields: Any) -> None:
    _logger.info(event, extra={"fields": fields})


def log_exception(event: str, **fields: Any) -> None:
    _logger.exception(event, extra={"fields": fields})
