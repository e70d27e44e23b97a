"""What training tells the outside as it goes. These keep it in memory; a job's also send and store it."""

from typing import Any

from nearword.arrays import Array


class Checkpoints:
    """Saving a run now and then, and taking it up again. This one never does."""

    def is_due(self) -> bool:
        return False

    def save(self, position: dict[str, Any]) -> None:
        """Save the run's state, with where it stands."""

    def restore(self) -> dict[str, Any] | None:
        """Fill in the run's state from its last checkpoint, and return where it stood. None if there is none."""
        return None


class Callbacks:
    def __init__(self) -> None:
        self.result: dict[str, Any] = {}
        self.history: list[dict[str, Any]] = []  # the latest run's epochs

    def progress(self, stage: str, fraction: float) -> None:
        """Say how much of the whole work is done."""

    def report(self, **findings: Any) -> None:
        """Add to the result."""
        self.result |= findings

    def remember(self, **findings: Any) -> None:
        """Add to the result what took long to find, so that a later attempt finds it there."""
        self.report(**findings)

    def note(self, text: str) -> None:
        """Add a note to the result. A later attempt does not repeat it."""
        notes = self.result.setdefault("notes", [])
        if text not in notes:
            notes.append(text)

    def checkpoints(self, run: str, state: dict[str, Array]) -> Checkpoints:
        """Make the checkpoints of one run, whose `state` has every array that it changes."""
        return Checkpoints()
