"""The `nearword` command. Each command imports what it needs when it runs, so that help is instant."""

import os
import sys

from app.cli.parser import parse
from app.errors import NearwordError


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    options = parse(arguments)
    module, function = options.pop("run").split(".")
    commands = __import__(f"app.cli.{module}", fromlist=[function])
    expected: tuple[type[Exception], ...] = (NearwordError, OSError, *getattr(commands, "EXPECTED_ERRORS", ()))
    try:
        getattr(commands, function)(**options)
    except BrokenPipeError:  # as with `nearword ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except expected as error:
        print(f"nearword: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
