"""The `nearword` command. Each command imports what it needs when it runs, so that help is instant."""

import os
import pkgutil
import sys

from app.cli.parser import parse
from nearword.errors import NearwordError


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parse(arguments)
    command = pkgutil.resolve_name(f"app.cli.{options.pop('run')}")
    try:
        command(**options)
    except BrokenPipeError:  # as with `nearword ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (NearwordError, OSError, UnicodeError) as error:
        print(f"nearword: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
