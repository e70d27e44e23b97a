"""Other people's servers, started on loopback for the tests that need them."""

import glob
import itertools
import json
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import psycopg
import pytest

from tests.servers import free_port, wait_until


def program(name, *folders):
    found = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *folders]))
    if not found:
        (pytest.fail if os.environ.get("REQUIRE_PROGRAMS") else pytest.skip)(f"{name} is not installed")
    return found


class Postgres:
    def __init__(self, user="tests", password="only-for-tests"):
        self.bin = Path(program("initdb", *glob.glob("/usr/lib/postgresql/*/bin"))).resolve().parent
        self.folder = Path(tempfile.mkdtemp())
        self.port = free_port()
        self.owner = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
        self.address = f"postgresql://{user}:{password}@127.0.0.1:{self.port}"
        self._names = itertools.count()
        (self.folder / "password").write_text(password)
        if self.owner:
            shutil.chown(self.folder, self.owner)
        self._run(
            "initdb",
            "--no-sync",
            "-U",
            user,
            "--pwfile",
            "password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--no-locale",
        )
        self.control("start")

    def _run(self, name, *arguments):
        subprocess.run(
            [self.bin / name, "-D", "data", *arguments],
            cwd=self.folder,
            user=self.owner,
            check=True,
            stdout=subprocess.DEVNULL,
        )

    def control(self, action):
        self._run("pg_ctl", action, "-m", "immediate", "-l", "log", "-o", f"-p {self.port} -h 127.0.0.1 -k ''")

    def process(self):
        return psutil.Process(int((self.folder / "data" / "postmaster.pid").read_text().split()[0]))

    def new_database(self, name=None):
        name = name or f"test_{next(self._names)}"
        with psycopg.connect(f"{self.address}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{self.address}/{name}"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.control("stop")
        shutil.rmtree(self.folder)


@contextmanager
def frozen(process):
    """It keeps its sockets open, and answers nothing."""
    process.suspend()
    children = process.children(recursive=True)
    try:
        for child in children:
            with suppress(psutil.NoSuchProcess):
                child.suspend()
        yield
    finally:
        for member in [*children, process]:
            with suppress(psutil.NoSuchProcess):
                member.resume()


@contextmanager
def pgbouncer(postgres, url):
    """Yields the same database's address, through a pool that lends connections for one transaction."""
    port = free_port()
    login = psycopg.conninfo.conninfo_to_dict(url)
    (postgres.folder / "users").write_text('"{user}" "{password}"\n'.format_map(login))
    (postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        "pool_mode = transaction\nauth_type = scram-sha-256\nauth_file = users\n"
    )
    line = [program("pgbouncer", "/usr/sbin"), "--quiet", "pgbouncer.ini"]
    with psutil.Popen(line, cwd=postgres.folder, user=postgres.owner) as process:
        try:
            wait_until(process.net_connections)
            yield url.replace(f":{postgres.port}/", f":{port}/")
        finally:
            process.kill()


@contextmanager
def s3_server(folder):
    """Yields its process and the variables that reach it. It has a bucket called `tests`."""
    import s3fs

    key = "tests"
    secret = "only-for-tests"
    rights = {
        key: ["Admin", "Read", "Write", "List"],
        "prefixed": [f"{action}:tests/own/*" for action in ("Read", "Write", "List")],
        "reader": ["Read", "List"],
    }
    identities = [
        {"name": name, "credentials": [{"accessKey": name, "secretKey": secret}], "actions": actions}
        for name, actions in rights.items()
    ]
    (folder / "s3.json").write_text(json.dumps({"identities": identities}))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    options = {**ports, "dir": folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3.config": folder / "s3.json"}
    options |= {"master.volumeSizeLimitMB": 64, "volume.max": 32, "s3.port.iceberg": 0, "master.telemetry": "false"}
    line = [program("weed"), "server", "-s3", *(f"-{name}={value}" for name, value in options.items())]
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def is_ready():
        try:
            files = s3fs.S3FileSystem(key=key, secret=secret, endpoint_url=url, skip_instance_cache=True)
            files.makedirs("tests", exist_ok=True)
            files.pipe("tests/ready", b"yes")
        except Exception:
            return False
        return True

    with (folder / "log").open("w") as log, psutil.Popen(line, stdout=log, stderr=log, cwd=folder) as process:
        try:
            wait_until(is_ready, 90, 0.5)
            variables = {
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
                "AWS_ENDPOINT_URL": url,
                "AWS_DEFAULT_REGION": "us-east-1",
            }
            yield SimpleNamespace(process=process, variables=variables)
        finally:
            process.kill()
