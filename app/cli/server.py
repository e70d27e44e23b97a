"""`nearword serve` and `nearword worker`."""

import gc
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from pydantic import ValidationError

from app import logs
from app.settings import Settings
from nearword.errors import AccessDenied, BadInput

# -P: a folder called app or workers in the current directory must not stand in for ours.
_WORKER = [sys.executable, "-P", "-m", "workers"]
_STOP_SECONDS = 20


def read_settings(**options: Any) -> Settings:
    try:
        return Settings(**options)
    except ValidationError as error:
        problem = error.errors()[0]
        raise BadInput(f"NEARWORD_{str(problem['loc'][0]).upper()}: {problem['msg']}.") from None


def _environment(settings: Settings) -> dict[str, str]:
    # Idle OpenMP and BLAS threads would otherwise spin on the cores that other work needs.
    return {"OMP_WAIT_POLICY": "passive", "OPENBLAS_THREAD_TIMEOUT": "4", **os.environ, **settings.as_environment()}


def worker(**options: Any) -> None:
    os.execve(sys.executable, _WORKER, _environment(read_settings(**options)))


def serve(**options: Any) -> None:
    gc.set_threshold(1_000_000)  # imports leave little garbage, and looking for it is a tenth of the start
    settings = read_settings(**options)
    logs.configure()
    os.environ.update(_environment(settings))
    if settings.owner_key:
        threading.Thread(target=_stop_with_owner, daemon=True).start()
    with ExitStack() as stack:
        listener = stack.enter_context(_bind(settings))
        _prepare(settings)
        for _ in range(settings.workers):
            stack.enter_context(_supervised_worker())
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        listener.listen(2048)
        print(f"nearword is at {url} (API reference: {url}/docs)", flush=True)
        if settings.demo:
            from app.cli.demo import train_if_empty

            threading.Thread(target=train_if_empty, args=(url,), daemon=True).start()
        if settings.api_processes > 1:
            from app.storage import Storage

            os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(stack.enter_context(Storage(settings).scratch.folder()))
        _run_api(settings, listener)


def _stop_with_owner() -> None:
    os.read(0, 1)  # returns when the process that started this one closes the pipe, or dies
    os.kill(os.getpid(), signal.SIGTERM)


def _bind(settings: Settings) -> socket.socket:
    # asyncio turns Nagle's delay off only for sockets that name their protocol.
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET, proto=socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        raise BadInput(
            f"Cannot listen on {settings.host}:{settings.port} ({error.strerror}). Choose another --port."
        ) from None
    return listener


def _prepare(settings: Settings) -> None:
    from app.api.access import is_loopback
    from app.catalog import keys
    from app.catalog.database import Database
    from app.storage import Storage

    database = Database(settings)
    database.migrate()
    Storage(settings).prepare()
    with database.write() as session:
        if settings.first_key_file:
            keys.add(session, "first", settings.first_key_file.read_text().strip(), read_only=False)
        has_key = any(not key.revoked_at for key in keys.every_key(session))
    database.engine.dispose()
    if not has_key and not is_loopback(settings.host):
        raise AccessDenied(f"Listening on {settings.host} needs a key. Make one first: nearword keys create NAME")


def _run_api(settings: Settings, listener: socket.socket) -> None:
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    from app.api.connections import LimitedProtocol, raise_descriptor_limit

    raise_descriptor_limit()
    config = uvicorn.Config(
        "app.api.application:create_app",
        factory=True,
        workers=settings.api_processes,
        http=LimitedProtocol,
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=3,
    )
    # uvicorn raises the signal again once it has stopped. The workers must still be seen out.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    if settings.api_processes > 1:
        Multiprocess(config, sockets=[listener]).run()
    else:
        uvicorn.Server(config).run(sockets=[listener])


@contextmanager
def _supervised_worker() -> Iterator[None]:
    """Keep a worker running. It stops when its standard input closes, even if we are killed."""
    stopping = threading.Event()

    def supervise() -> None:
        while not stopping.is_set():
            with subprocess.Popen([*_WORKER, "--supervised"], stdin=subprocess.PIPE) as process:
                while process.poll() is None and not stopping.wait(0.2):
                    pass
            if not stopping.wait(1):
                logs.log("worker ended; starting another", exit_code=process.returncode)

    thread = threading.Thread(target=supervise, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_STOP_SECONDS)
