"""A private server for a script or a notebook."""

import atexit
import os
import re
import secrets
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

from nearword.client.client import Client
from nearword.errors import ServerUnavailable

_ANNOUNCEMENT = re.compile(r"nearword is at (\S+)")
_STOP_SECONDS = 30


class LocalClient(Client):
    """The client of a server that lives as long as it is open, and that only answers to `api_key`."""

    def __init__(self, folder: Path, progress: bool | None) -> None:
        self.api_key = secrets.token_urlsafe(32)
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        log = folder / "server.log"
        self._server = _start(folder, self.api_key, log)
        atexit.register(self._stop)
        assert self._server.stdout
        if not (announced := _ANNOUNCEMENT.match(self._server.stdout.readline())):
            self._stop()
            cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
            raise ServerUnavailable(f"The server did not start. The last line of {log} is: {cause}")
        self.url = announced[1]
        super().__init__(self.url, self.api_key, progress=progress)

    def close(self) -> None:
        """Stop the server. A job that is running goes on when the folder is next served."""
        super().close()
        self._stop()

    def _stop(self) -> None:
        atexit.unregister(self._stop)
        with self._server:
            self._server.terminate()
            try:
                self._server.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._server.kill()


def _start(folder: Path, key: str, log: Path) -> subprocess.Popen[str]:
    # Another server's settings, such as its database, must not reach this one.
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("NEARWORD_")}
    with log.open("ab") as file:
        return subprocess.Popen(
            # -P: a package called app in the current directory must not stand in for the server's.
            [sys.executable, "-P", "-m", "app.cli", "serve", "--port=0", f"--data-dir={folder}"],
            env=inherited | {"NEARWORD_OWNER_KEY": key},
            stdin=subprocess.PIPE,  # it stops when this closes, even if we are killed
            stdout=subprocess.PIPE,
            stderr=file,
            text=True,
            start_new_session=True,  # so that interrupting a notebook's cell leaves it running
        )


def local(folder: str | os.PathLike[str], *, progress: bool | None = None) -> LocalClient:
    """Start a private server that keeps its data in the folder, and return its client.

    The server stops at the end of a `with` block, at `close`, or with this process. It needs the full install.
    """
    try:
        distribution("nearword")
    except PackageNotFoundError:
        raise ImportError("`local` runs a server, so it needs the package nearword, and not just its client.") from None
    return LocalClient(Path(folder).expanduser().absolute(), progress)
