"""The child process that jobs run in, so that a crash or an out-of-memory kill takes only a job.

It starts ahead of need and serves one job after another, since imports and kernels take a second to load.
"""

import errno
import gc
import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

import psutil
from tqdm import tqdm

from app import logs
from app.errors import DiskFull
from app.settings import Settings
from app.storage import Storage
from nearword.errors import NearwordError, TooLarge

_MAX_IDLE_BYTES = 600 << 20  # past this, a fresh process gives the memory back
NICENESS = 5  # about a quarter of a core beside any busy process
_PULSE_SECONDS = 1
_LESS_MEMORY = "Add memory or, if the job trains a new model, lower `dim` or raise `min_count`."


class Runner:
    """The worker's handle on the process. It sends assignments, and gets (kind, content) messages."""

    def __init__(self, settings: Settings, warms_up: bool) -> None:
        self._settings = settings
        self.warms_up = warms_up
        self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # forking a process with threads can deadlock
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._settings, theirs, self.warms_up), daemon=True)
        self._process.start()
        theirs.close()

    def send(self, assignment: Any) -> None:
        if not self._process.is_alive():
            self.restart()
        self._silent_seconds = 0.0
        self._cpu_seconds = 0.0
        # In a thread, since a frozen process would never take a large assignment.
        threading.Thread(target=_send_quietly, args=(self._pipe, assignment), daemon=True).start()

    def receive(self, timeout: float) -> tuple[str, Any]:
        try:
            if self._pipe.poll(timeout):
                self._silent_seconds = 0.0
                return self._pipe.recv()  # type: ignore[no-any-return]
        except EOFError, OSError:
            self._process.join()
            return "crashed", _describe_exit(self._process.exitcode or 0)
        if self._is_frozen(timeout):
            return "crashed", "its process froze. Check the worker's machine."
        return "nothing", None

    def _is_frozen(self, waited: float) -> bool:
        """Tell whether the process has frozen.

        A job that waits still sends its pulse, and one that holds the GIL still uses the processor.
        """
        with suppress(psutil.Error):
            before = self._cpu_seconds
            self._cpu_seconds = sum(psutil.Process(self._process.pid).cpu_times()[:2])
            self._silent_seconds = self._silent_seconds + waited if self._cpu_seconds == before else 0.0
        return self._silent_seconds > max(self._settings.worker_timeout_seconds, 3 * _PULSE_SECONDS)

    def rest(self) -> None:
        with suppress(psutil.Error):
            if psutil.Process(self._process.pid).memory_info().rss > _MAX_IDLE_BYTES:
                self.restart()

    def restart(self) -> None:
        self.stop()
        self._start()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()


def _send_quietly(pipe: Connection, assignment: Any) -> None:
    with suppress(OSError):  # it died just now, which `receive` reports
        pipe.send(assignment)


def _describe_exit(code: int) -> str:
    if code == -signal.SIGKILL:
        return f"its process was killed, most likely for lack of memory. {_LESS_MEMORY}"
    cause = signal.strsignal(-code) if code < 0 else f"exit code {code}"
    return f"its process ended with: {cause}. The worker's log may say more."


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _yield_to_queries() -> None:
    """Lower this process's priority. Call it before any thread starts, since threads inherit that."""
    os.nice(NICENESS)
    with suppress(AttributeError, OSError):  # Linux alone: it then never preempts a query
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    with suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
        file.write("1000")


def _serve(settings: Settings, pipe: Connection, warms_up: bool) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # the worker decides what becomes of the job
        signal.signal(stop, signal.SIG_IGN)
    _yield_to_queries()
    threading.Thread(target=_die_with_parent, daemon=True).start()
    logs.configure()
    tqdm.set_lock(threading.RLock())  # bm25s uses it, and its own lock is a semaphore that a killed process leaks
    gc.disable()  # imports leave little garbage, and looking for it is a tenth of the start
    from workers.models import warm_up
    from workers.runtime import execution  # numba and FAISS load here, never in the worker itself

    gc.freeze()
    gc.enable()
    exercises = warm_up.exercises(Storage(settings).scratch) if warms_up else iter(())
    sending = threading.Lock()

    def send(kind: str, content: Any) -> None:
        with sending:
            pipe.send((kind, content))

    def pulse(done: threading.Event) -> None:
        while not done.wait(_PULSE_SECONDS):
            send("nothing", None)

    with suppress(EOFError):
        while True:
            while not pipe.poll() and next(exercises, None):
                pass
            assignment = pipe.recv()
            done = threading.Event()
            threading.Thread(target=pulse, args=(done,), daemon=True).start()
            try:
                send("done", execution.execute(assignment, settings, lambda **fields: send("update", fields)))
            except Exception as error:
                send(*_failure(error, assignment.job_id))
            done.set()


def _failure(error: Exception, job_id: str) -> tuple[str, Any]:
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        error = DiskFull()
    elif isinstance(error, MemoryError):
        error = TooLarge(f"The job ran out of memory. {_LESS_MEMORY}", "out_of_memory")
    if isinstance(error, NearwordError):
        return "failed", error.as_dict()
    logs.log_exception("job crashed", job=job_id)
    return ("crashed", f"it stopped with {type(error).__name__}: {str(error)[:300]}. The worker's log has more.")
