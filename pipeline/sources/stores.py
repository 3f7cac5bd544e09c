"""The places that files lie in: a disk, and S3."""

import glob
import importlib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, cast

import xxhash

from config.errors import NotReadyError, SettingsError


class Disk:
    def __init__(self, folder: Path) -> None:
        self._folder = folder.absolute()

    def address(self, path: str) -> str:
        """What a worker anywhere opens."""
        return str(self._folder / path)

    def is_file(self, path: str) -> bool:
        return (self._folder / path).is_file()

    def is_folder(self, path: str) -> bool:
        return (self._folder / path).is_dir()

    def files_in(self, path: str) -> list[str]:
        """Relative to the folder, at any depth. Empty if there is no such folder."""
        folder = self._folder / path
        return [file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file()]

    def matches(self, pattern: str) -> list[str]:
        # Each repeat of `**/` would search every folder again, for the same files.
        pattern = re.sub(r"(?<![^/])(\*\*/)+", "**/", pattern)
        return glob.glob(pattern, root_dir=self._folder, recursive=True)  # noqa: PTH207 (patterns may be absolute)

    def open(self, path: str) -> IO[bytes]:
        return (self._folder / path).open("rb")

    def first_bytes(self, path: str, count: int) -> bytes:
        with self.open(path) as file:
            return file.read(count)

    def version(self, address: str) -> str:
        """Changes whenever the file does."""
        status = Path(address).stat()
        return f"{status.st_size} {status.st_mtime_ns}"

    def fingerprint(self, addresses: Iterable[str]) -> str:
        return hash_files(map(Path, addresses))


class S3:
    """Credentials, region and endpoint come from the usual AWS variables and files."""

    def __init__(self, name: str, timeout: float) -> None:
        try:
            # Without boto3, polars would ignore AWS_PROFILE and sign as the default profile.
            importlib.import_module("boto3")
            from s3fs import S3FileSystem
        except ImportError:
            raise SettingsError(f"{name} needs the cluster extra: install callsheet[cluster].") from None
        self._name = name
        waits = {"connect_timeout": timeout, "read_timeout": timeout}
        self._files = S3FileSystem(config_kwargs=waits, skip_instance_cache=True)

    def address(self, path: str) -> str:
        return path

    def is_file(self, path: str) -> bool:
        with self._reaching():
            return not path.endswith("/") and not glob.has_magic(path) and bool(self._files.isfile(path))

    def is_folder(self, path: str) -> bool:
        """A policy may allow only one prefix, and hide the folders above it."""
        with self._reaching(), suppress(PermissionError):
            return bool(self._files.isdir(path))
        return False

    def files_in(self, path: str) -> list[str]:
        with self._reaching():
            self._files.invalidate_cache(path)
            found = [f"s3://{key}" for key in self._files.find(path) if not key.endswith("/")]
        return [address.removeprefix(path.rstrip("/") + "/") for address in found]

    def matches(self, pattern: str) -> list[str]:
        with self._reaching():
            self._files.invalidate_cache()
            return [f"s3://{key}" for key in self._files.glob(pattern)]

    def open(self, path: str) -> IO[bytes]:
        return cast(IO[bytes], self._files.open(path))

    def first_bytes(self, path: str, count: int) -> bytes:
        with self._reaching():
            return bytes(self._files.cat_file(path, start=0, end=count))

    def version(self, address: str) -> str:
        with self._reaching():
            return str(self._files.info(address, refresh=True)["ETag"])

    def fingerprint(self, addresses: Iterable[str]) -> str:
        with self._reaching():
            return xxhash.xxh3_128_hexdigest("".join(self._files.info(each)["ETag"] for each in addresses).encode())

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError

        try:
            yield
        except (OSError, BotoCoreError) as fault:
            raise NotReadyError(
                f"{self._name} cannot be reached ({type(fault).__name__}). Check the address and the AWS_ variables."
            ) from None


Store = Disk | S3


class ChangedError(NotReadyError):
    @classmethod
    def of(cls, name: str) -> ChangedError:
        return cls(f"{name} changed while it was read. Run again when the export has finished.")


class Watch:
    """Remembers which version of a file was opened, so that no run mixes two."""

    def __init__(self, address: str | Path, name: str, store: Store | None = None) -> None:
        self.address = str(address)
        self.name = name
        self._store = store or Disk(Path("/"))
        self._version = self._store.version(self.address)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """A change explains any fault in the reading, so it is reported in its place."""
        try:
            yield
        finally:
            try:
                version = self._store.version(self.address)
            except OSError as fault:
                raise NotReadyError(f"{self.name} can no longer be read: {fault.strerror}.") from None
            if version != self._version:
                raise ChangedError.of(self.name) from None


def hash_files(paths: Iterable[Path]) -> str:
    digest = xxhash.xxh3_128()
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()


def read_range(watch: Watch, start: int, end: int) -> bytes:
    with watch.reading(), Path(watch.address).open("rb", buffering=0) as file:
        file.seek(start)
        return file.read(end - start)
