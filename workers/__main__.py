"""`python -m workers` runs one worker. `nearword worker` and `nearword serve` start it this way."""

import gc
import sys
from contextlib import suppress

from app import logs
from app.settings import Settings
from workers.runtime.runners import Runners


def main() -> None:
    gc.set_threshold(50_000)  # imports leave little garbage, and looking for it is a tenth of the start
    logs.configure()
    settings = Settings()
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    runners = Runners(settings)  # first, so that one loads its kernels while the rest is imported
    from workers.runtime.worker import Stopping, Worker

    try:
        with suppress(Stopping):
            Worker(settings, runners).run(supervised="--supervised" in sys.argv)
    finally:
        runners.stop()


if __name__ == "__main__":
    main()
