"""Opens a delimited text file: one quick pass hashes it and cuts it at row ends, and nothing is copied."""

import codecs
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import polars as pl
import xxhash

from config.errors import InputError
from pipeline.snapshot.formats.dialect import footer_bytes, read_dialect
from pipeline.snapshot.formats.layout import count, lay_out
from pipeline.snapshot.formats.pieces import Contents, survey
from pipeline.snapshot.formats.text_part import TextFile, TextPart
from pipeline.snapshot.limits import MAX_ROW_BYTES, check_length

PIECE_BYTES = 32 << 20
_SAMPLE_BYTES = 1 << 17


class NotPlainTextError(InputError):
    """The file is not UTF-8 with line feeds, so it has to be written again first."""

    def __init__(self, name: str, sample: bytes) -> None:
        super().__init__(
            f"{name} is not a table in CSV, Excel, JSON or Parquet. If it is text, save it as UTF-8 or set `encoding`."
        )
        self.sample = sample


def open_text(path: Path, name: str, wanted: Collection[str]) -> Contents:
    changed = path.stat().st_mtime_ns
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
        if head.count(b"\n") < 20:
            head += file.read(MAX_ROW_BYTES)
        if head.count(b"\0", 0, 40) > 4 or len(re.findall(rb"\r(?!\n)", head)) >= max(1, head.count(b"\n")):
            raise NotPlainTextError(name, head)
        head += file.readline(MAX_ROW_BYTES)
    check_utf8(head, name)
    check_length(name, len(head) - head.rfind(b"\n") - 1, "a line")
    dialect = read_dialect(head if head.endswith(b"\n") else head + b"\n", name, wanted)
    source = TextFile(
        path, name, changed, dialect.separator, dialect.header, dialect.width, dialect.fewest, dialect.positions, {}
    )
    digest = xxhash.xxh3_128(head[: dialect.header_end])
    parts, line = [], head.count(b"\n", 0, dialect.header_end) + 2
    for start, block, end in _blocks(source, dialect.header_end):
        digest.update(memoryview(block)[:end])
        check_utf8(block, name)
        kept = end + 1 if end < len(block) else end - footer_bytes(block, dialect, name)
        parts.append(TextPart(source, start, start + kept, line))
        line += count(block, "\n", end)
    first = parts[0]
    sample = replace(first, end=min(first.end, len(head))).load(dialect.positions).frame
    marks, doubtful = survey(sample)
    plain = {column: kind for column in marks if (kind := _plain_type(sample[column], marks[column] == "."))}
    source = replace(source, plain=plain)
    parts = [replace(part, source=source) for part in parts]
    return Contents(list(dialect.positions), parts, digest.hexdigest(), marks, doubtful, dialect.separator == ",")


def _blocks(source: TextFile, start: int) -> Iterator[tuple[int, bytes, int]]:
    """Each block's place, its bytes, and where its rows end. The last one ends with the file."""
    # Looking ahead shows whether a quote near the cut is closed, and keeps the footer in the last block.
    size = PIECE_BYTES + MAX_ROW_BYTES
    with source.path.open("rb", buffering=0) as file:
        file.seek(start)
        while len(block := file.read(size)) == size:
            end = _last_row_end(block, source.separator)
            check_length(source.name, 0 if end else size, "a line")
            yield start, block, end
            start = file.seek(start + end)
    yield start, block, len(block)


def _last_row_end(block: bytes, separator: str) -> int:
    """The rows near the cut are enough to go by, unless some hold line breaks."""
    near = max(0, block.rfind(b"\n", 0, PIECE_BYTES - MAX_ROW_BYTES))
    if block.find(b'"', near) >= 0:
        layout = lay_out(block[near:], separator, unfinished=MAX_ROW_BYTES)
        if len(layout.ends) < len(layout.breaks):
            ends = lay_out(block, separator, unfinished=MAX_ROW_BYTES).ends
            return int(ends[ends < PIECE_BYTES][-1])
    return block.rfind(b"\n", 0, PIECE_BYTES)


def check_utf8(block: bytes, name: str) -> None:
    try:
        if not block.isascii():
            codecs.utf_8_decode(block, "strict", False)
    except UnicodeDecodeError as fault:
        start = max(0, fault.start - _SAMPLE_BYTES) // 4 * 4
        raise NotPlainTextError(name, block[start : start + 2 * _SAMPLE_BYTES]) from None


def _plain_type(cells: pl.Series, has_points: bool) -> pl.DataType | None:
    kind = pl.Float64() if has_points else pl.Int64()
    return kind if cells.cast(kind, strict=False).null_count() == cells.null_count() else None
