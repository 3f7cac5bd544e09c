"""Opens a delimited text file: one quick pass hashes it and cuts it at row ends, and nothing is copied."""

import math
import os
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import polars as pl
import xxhash

from pipeline.sources.limits import MAX_ROW_BYTES, check_length
from pipeline.sources.partitions import Contents, survey
from pipeline.sources.readers.csv.dialect import footer_bytes, read_dialect
from pipeline.sources.readers.csv.layout import count, lay_out
from pipeline.sources.readers.csv.part import CsvFile, CsvPart
from pipeline.sources.readers.decoding import NotPlainTextError, check_utf8
from pipeline.sources.readers.header import description_lines
from pipeline.sources.stores import ChangedError, Watch

PARTITION_BYTES = 30 << 20
_CACHED_BYTES = 1 << 19
_SAMPLE_BYTES = 1 << 17


def open_csv(path: Path, name: str, wanted: Collection[str]) -> Contents:
    watch = Watch(path, name)
    with path.open("rb") as file:
        head = file.read(_SAMPLE_BYTES)
        if head.count(b"\n") < 20:
            head += file.read(MAX_ROW_BYTES)
        if head.count(b"\0", 0, 40) > 4 or len(re.findall(rb"\r(?!\n)", head)) >= max(1, head.count(b"\n")):
            raise NotPlainTextError(name)
        head += file.readline(MAX_ROW_BYTES)
    check_utf8(head, name)
    check_length(name, len(head) - head.rfind(b"\n") - 1, "a line")
    dialect = read_dialect(head if head.endswith(b"\n") else head + b"\n", name, wanted)
    source = CsvFile(watch, dialect, plain={})
    digest = xxhash.xxh3_128(head[: dialect.header_end])
    parts, line = [], head.count(b"\n", 0, dialect.header_end) + 2
    with path.open("rb", buffering=0) as file:
        start, size = dialect.header_end, file.seek(0, os.SEEK_END)
        # Looking ahead shows whether a quote near the cut is closed, and keeps the footer in the last partition.
        for left in range(_partitions(size - start), 1, -1):
            if size - (cut := start + (size - start) // left) < MAX_ROW_BYTES:
                break
            end = _last_row_end(file, start, cut, source)
            parts.append(CsvPart(source, start, end + 1, line))
            line += _pass_over(file, start, end, digest.update, name)
            start = end
        rest = _read(file, start, size)
    digest.update(rest)
    check_utf8(rest, name)
    parts.append(CsvPart(source, start, size - footer_bytes(rest, dialect, name), line))
    first = parts[0]
    sample = replace(first, end=min(first.end, len(head))).load(dialect.positions).frame
    descriptions = description_lines(sample)
    sample = sample[len(descriptions) :]
    marks, doubtful = survey(sample)
    plain = {column: kind for column in marks if (kind := _plain_type(sample[column], marks[column] == "."))}
    source = replace(source, plain=plain)
    parts = [replace(part, source=source) for part in parts]
    writes_points = dialect.separator == ","
    return Contents(list(dialect.positions), parts, digest.hexdigest(), marks, doubtful, writes_points, descriptions)


def _partitions(size: int) -> int:
    """One, or an even number of equal ones, so that workers finish together."""
    return 1 if size < PARTITION_BYTES + MAX_ROW_BYTES else 2 * math.ceil(size / (2 * PARTITION_BYTES))


def _read(file: BinaryIO, start: int, end: int) -> bytes:
    file.seek(start)
    return file.read(end - start)


def _last_row_end(file: BinaryIO, start: int, cut: int, source: CsvFile) -> int:
    """Of a partition from `start`. The rows near the cut are enough to go by, unless some hold line breaks."""
    near = max(start, cut - 2 * MAX_ROW_BYTES)
    block = _read(file, near, cut + MAX_ROW_BYTES)
    end = near + block.rfind(b"\n", 0, cut - near)
    if b'"' in (rows := block[max(0, block.rfind(b"\n", 0, cut - near - MAX_ROW_BYTES)) :]):
        layout = lay_out(rows, source.dialect.separator, unfinished=MAX_ROW_BYTES)
        if len(layout.ends) < len(layout.breaks):
            ends = lay_out(
                _read(file, start, cut + MAX_ROW_BYTES), source.dialect.separator, unfinished=MAX_ROW_BYTES
            ).ends
            near, end = start, start + int(ends[ends < cut - start][-1])
    check_length(source.watch.name, 0 if end > near else cut + MAX_ROW_BYTES - near, "a line")
    return end


def _pass_over(file: BinaryIO, start: int, end: int, digest: Callable[[bytes], None], name: str) -> int:
    """Hashes and checks these bytes while they are in the processor's cache, and counts their lines."""
    lines = 0
    while start < end:
        if not (block := _read(file, start, min(start + _CACHED_BYTES, end))):
            raise ChangedError.of(name)
        # A letter that the block cuts in two is read again with the next.
        whole = check_utf8(block, name)
        if not whole:
            raise NotPlainTextError(name)
        digest(block[:whole])
        lines += count(block, "\n")
        start += whole
    return lines


def _plain_type(cells: pl.Series, has_points: bool) -> pl.DataType | None:
    kind = pl.Float64() if has_points else pl.Int64()
    return kind if cells.cast(kind, strict=False).null_count() == cells.null_count() else None
