"""`python -m workers` runs one worker. `nearword worker` and `nearword serve` start it this way."""

import sys
from contextlib import suppress

from app import logs
from app.settings import Settings
from workers.runner import Runner


def main() -> None:
    logs.configure()
    settings = Settings()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    runner = Runner(settings)  # first, so that it loads its kernels while the rest is imported
    from workers.worker import Stopping, Worker

    try:
        with suppress(Stopping):
            Worker(settings, runner).run(supervised="--supervised" in sys.argv)
    finally:
        runner.stop()


if __name__ == "__main__":
    main()
