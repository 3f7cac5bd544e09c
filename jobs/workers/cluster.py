"""A Dask cluster as an executor, and the storage that its workers share."""

import logging
import secrets
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from config.errors import CallsheetError, SettingsError
from config.settings import Settings
from pipeline.engine.spill import SpillStore

if TYPE_CHECKING:
    from distributed import Client

CONNECT_SECONDS = 4
WORKERS_SECONDS = 60
"""How long a cluster may be without any worker."""


@contextmanager
def cluster_executor(address: str) -> Iterator[Executor]:
    with _connect(address) as client:
        from distributed import KilledWorker

        executor, ended = client.get_executor(pure=False), threading.Event()
        threading.Thread(target=_cancel_without_workers, args=(client, executor, ended), daemon=True).start()
        try:
            yield executor
        except FileNotFoundError as fault:
            advice = "Workers must see the snapshot and the workspace, or storage.scratch, at the same paths."
            raise CallsheetError(f"A worker could not open a file. {advice} {fault}") from None
        except CancelledError:
            raise CallsheetError(f"The cluster stopped, or has had no worker for {WORKERS_SECONDS} seconds.") from None
        except KilledWorker as fault:
            raise CallsheetError(f"The cluster did not finish the work: {fault}") from None
        finally:
            ended.set()
            executor.shutdown(wait=False)


def _cancel_without_workers(client: Client, executor: Executor, ended: threading.Event) -> None:
    """Dask itself would wait for ever."""
    while not ended.wait(CONNECT_SECONDS):
        try:
            client.wait_for_workers(1, timeout=WORKERS_SECONDS)
        except Exception:
            executor.shutdown(wait=False)
            ended.set()


def _connect(address: str) -> Client:
    try:
        from distributed import Client
    except ImportError:
        raise SettingsError("--cluster needs Callsheet's `cluster` extra; see docs/scale.md.") from None
    logging.getLogger("distributed").setLevel(logging.ERROR)
    try:
        return Client(address, timeout=CONNECT_SECONDS)
    except OSError:
        raise CallsheetError(f"No Dask scheduler answers at {address}. Start it, or leave out --cluster.") from None
    except (ValueError, TypeError) as fault:
        raise SettingsError(f"--cluster takes an address such as tcp://host:8786: {fault}") from None


@contextmanager
def shared_spill_store(settings: Settings, scratch: Path) -> Iterator[SpillStore]:
    import fsspec

    place = settings.storage.scratch or str(scratch)
    root = f"{place.rstrip('/') if '://' in place else settings.folder / place}/spill-{secrets.token_hex(6)}"
    storage = fsspec.url_to_fs(root)[0]
    if "://" not in root:
        Path(root).mkdir(mode=0o700, parents=True)
    try:
        yield SpillStore(root, steps_may_repeat=True)
    finally:
        with suppress(FileNotFoundError):
            storage.rm(root, recursive=True)
