"""Keeps compiled templates between runs, in Jinja's private folder among the temporary files."""

from contextlib import suppress
from functools import cache
from importlib.metadata import version

import jinja2
from jinja2.bccache import Bucket


class _Cache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: Bucket) -> None:
        """A full disk must not stop the mail that says so."""
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def template_cache() -> jinja2.BytecodeCache | None:
    """None where there is no safe place for it. Jinja compiles a template again if its text has changed."""
    with suppress(OSError, RuntimeError):
        return _Cache(pattern=f"callsheet-{version('callsheet')}-jinja-{jinja2.__version__}-%s")
    return None
