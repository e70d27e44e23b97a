"""A disk that can be filled."""

import subprocess
from contextlib import contextmanager, suppress


@contextmanager
def small_disk(folder):
    """Yields whether there is one: mounting needs root."""
    folder.mkdir()
    mounted = not subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=200m", "tmpfs", folder], capture_output=True
    ).returncode
    try:
        yield mounted
    finally:
        if mounted:
            subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with suppress(OSError), path.open("wb") as ballast:
        while True:
            ballast.write(bytes(1 << 16))
