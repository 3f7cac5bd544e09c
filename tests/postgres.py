"""A throwaway PostgreSQL server on loopback, for tests and benchmarks."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

_PLACES = [*map(str, Path("/usr/lib/postgresql").glob("*/bin")), os.environ["PATH"]]
PG_CTL = shutil.which("pg_ctl", path=os.pathsep.join(_PLACES))


@contextmanager
def postgres_server():
    """Gives its address, with the password."""
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder, socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        Path(folder, "password").write_text("s3cret")
        for path in (folder, Path(folder, "password")) if user else ():
            shutil.chown(path, user)

        def pg_ctl(*arguments):
            subprocess.run([PG_CTL, "-sD", "data", *arguments], cwd=folder, user=user, check=True)

        pg_ctl("init", "-o", "--no-sync --no-locale -E UTF8 -U crm -A scram-sha-256 --pwfile password")
        pg_ctl("start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield f"postgresql://crm:s3cret@127.0.0.1:{port}/postgres"
        finally:
            pg_ctl("stop", "-m", "immediate")
