"""Progress bars on standard error."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(shown: bool | None, **options: Any) -> tqdm[Any]:
    """Make a bar. By default it shows on a terminal and in a notebook."""
    if shown is None:
        shown = sys.stderr.isatty() or "ipykernel" in sys.modules
    return _Bar(disable=not shown, miniters=0, **options)


class _Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # or it would start a thread
