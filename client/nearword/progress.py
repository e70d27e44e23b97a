"""A progress bar on standard error. The client depends on httpx and NumPy alone."""

import shutil
import sys
import time

_WIDTH = 24
_REDRAW_SECONDS = 0.1


class Bar:
    def __init__(self, shown: bool | None) -> None:
        """By default it shows on a terminal and in a notebook."""
        self._shown = (sys.stderr.isatty() or "ipykernel" in sys.modules) if shown is None else shown
        self._drawn_at, self._length = 0.0, 0

    def __enter__(self) -> "Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._length:
            print(file=sys.stderr)

    def draw(self, label: str, fraction: float, note: str = "") -> None:
        if self._shown and (fraction >= 1 or time.monotonic() - self._drawn_at > _REDRAW_SECONDS):
            filled = round(_WIDTH * fraction)
            line = f"{label:<10} [{'#' * filled:-<{_WIDTH}}] {fraction:4.0%}  {note}"
            line = line[: shutil.get_terminal_size().columns - 1]
            print(f"\r{line:<{self._length}}", end="", file=sys.stderr, flush=True)
            self._drawn_at, self._length = time.monotonic(), len(line)
