"""Reads a byte range of a delimited text file: the hot path of a large run."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from pipeline.core.arrays import Flags
from pipeline.core.columns import LINE
from pipeline.sources.limits import MAX_ROW_BYTES, check_length
from pipeline.sources.readers.csv.dialect import Dialect
from pipeline.sources.readers.csv.layout import PADDED_QUOTES, STRAY_QUOTE, Layout, Places, count, lay_out
from pipeline.sources.stores import Watch, read_range
from pipeline.sources.table import FAULTS, Rows, Span

TOO_MANY_CELLS = "more cells than the header"
TOO_FEW_CELLS = "fewer cells than the header"
_SHOWN_BYTES = 500
_FEW_ROWS = 100
"""So few are quicker looked at one by one than together, a byte at a time."""
_TOO_REGULAR = 8
"""No real cell holds this many separators, spread over its lines just as in rows."""


@dataclass(frozen=True)
class CsvFile:
    watch: Watch
    dialect: Dialect
    plain: Mapping[str, pl.DataType]
    """The columns whose first rows the parser can take straight as numbers."""


@dataclass(frozen=True)
class CsvPart:
    source: CsvFile
    start: int
    """The line break before the first row."""
    end: int
    first_line: int

    @property
    def file(self) -> str:
        return self.source.watch.name

    def load(
        self,
        text: Collection[str],
        numbers: Collection[str] = (),
        stored: Collection[str] = (),
        within: Span | None = None,
    ) -> Rows:
        """Which rows are sound is decided from the bytes, so it does not depend on the columns asked for."""
        text = [*text, *stored]
        dialect, block = self.source.dialect, self._read()
        if b'"' in block:
            layout = self._lay_out(block)
            return self._sound_rows(layout, _unquoted(self._columns(layout.block, text, numbers), layout.block))
        last = [name for name, position in dialect.positions.items() if position == dialect.width - 1]
        unasked = [name for name in last if name not in text and name not in numbers]
        columns = self._columns(block, text, [*numbers, *unasked])
        asked = [cells for cells in columns if cells.name not in unasked]
        if any(cells.name in last and all_rows_sound(block, dialect, columns, cells) for cells in columns):
            lines = np.arange(self.first_line, self.first_line + len(columns[0]))
            return Rows(pl.DataFrame([pl.Series(LINE, lines), *asked]), FAULTS.to_frame())
        return self._sound_rows(self._lay_out(block), asked)

    def _sound_rows(self, layout: Layout, columns: list[pl.Series]) -> Rows:
        dialect = self.source.dialect
        starts, lengths = layout.ends[:-1] + 1, np.diff(layout.ends) - 1
        breaks_before = np.arange(len(starts))
        if len(layout.breaks) > len(layout.ends):
            breaks_before = np.searchsorted(layout.breaks, layout.ends[:-1])
        lines = breaks_before + self.first_line
        if len(lines):
            check_length(self.file, int(lengths.max()), f"line {lines[lengths.argmax()]}")
        cells = layout.separators(dialect.separator) + 1
        filler = self._filler(layout.block, starts, lengths)
        ragged = ((cells > dialect.width) | (cells < dialect.fewest)) & ~filler
        frame = pl.DataFrame([pl.Series(LINE, lines), *columns])
        if (unsound := filler | ragged).any():
            frame = frame.filter(pl.Series(~unsound))
        faults = [
            (line, None, _shown(layout.block[start : start + length]), TOO_MANY_CELLS if long else TOO_FEW_CELLS)
            for line, start, length, long in zip(
                *(each[ragged].tolist() for each in (lines, starts, lengths, cells > dialect.width)), strict=True
            )
        ]
        return Rows(frame, pl.DataFrame(faults, FAULTS, orient="row"))

    def _read(self) -> bytes:
        block = read_range(self.source.watch, self.start, self.end)
        return block if block.endswith(b"\n") else block + b"\n"

    def _lay_out(self, block: bytes) -> Layout:
        layout = lay_out(block, self.source.dialect.separator)
        return layout if len(layout.breaks) == len(layout.ends) else self._part_joined_rows(layout)

    def _part_joined_rows(self, layout: Layout) -> Layout:
        """Two stray quotes can pass for one cell that holds all the rows between them."""
        dialect = self.source.dialect
        lines = np.diff(np.searchsorted(layout.breaks, layout.ends))
        separators = layout.separators(dialect.separator, even_quoted=True)
        inner = (lines - 1) * (dialect.width - 1)
        joined = np.flatnonzero((inner >= _TOO_REGULAR) & (separators == inner + dialect.width - 1))
        block = bytearray(layout.block)
        for row in joined:
            span = slice(layout.ends[row] + 1, layout.ends[row + 1])
            if all(line.count(ord(dialect.separator)) == dialect.width - 1 for line in block[span].split(b"\n")):
                block[span] = block[span].replace(b'"', STRAY_QUOTE.encode())
        return layout if block == layout.block else lay_out(bytes(block), dialect.separator)

    def _filler(self, block: bytes, starts: Places, lengths: Places) -> Flags:
        """Blank rows, rules of dashes, and the header again where files were joined."""
        codes, header = np.frombuffer(block, np.uint8), self.source.dialect.header
        filler = np.zeros(len(starts), np.bool_)
        padding = f'{self.source.dialect.separator}"- \t\r\n'.encode()
        is_padding = np.isin(np.arange(256), list(padding))
        rows, offset = np.flatnonzero(is_padding[codes[starts]]), 0
        while len(rows) > _FEW_ROWS:
            offset += 1
            filler[rows[lengths[rows] < offset]] = True
            rows = rows[lengths[rows] >= offset]
            rows = rows[is_padding[codes[starts[rows] + offset]]]
        filler[rows] = [not block[starts[row] : starts[row] + lengths[row]].strip(padding) for row in rows]
        rows = np.flatnonzero((lengths >= len(header)) & (lengths <= len(header) + 1))
        for offset, code in enumerate(header):
            if not len(rows := rows[codes[starts[rows] + offset] == code]):
                break
        filler[rows[is_padding[codes[starts[rows] + len(header)]]]] = True
        return filler

    def _columns(self, block: bytes, text: Collection[str], numbers: Collection[str]) -> list[pl.Series]:
        if not (columns := [*text, *numbers]):
            return []
        plain = {name: self.source.plain[name] for name in numbers if name in self.source.plain}
        try:
            frame = self._parse(block, columns, plain)
        except pl.exceptions.ComputeError:
            frame = self._parse(block, columns, {})
            cast = frame.select(*plain).cast(pl.Schema(plain), strict=False)
            frame = frame.with_columns(each for each in cast if each.null_count() == frame[each.name].null_count())
        return frame.get_columns()

    def _parse(self, block: bytes, columns: list[str], kinds: Mapping[str, pl.DataType]) -> pl.DataFrame:
        dialect = self.source.dialect
        names = {position: name for name, position in dialect.positions.items()}
        cells = [names.get(position, f"__{position}") for position in range(dialect.width)]
        positions = sorted({dialect.positions[name] for name in columns})
        return pl.read_csv(
            block,
            has_header=False,
            skip_lines=1,
            separator=dialect.separator,
            schema={name: kinds.get(name, pl.String()) for name in cells},
            columns=positions if len(positions) < dialect.width else None,
            truncate_ragged_lines=True,
            extra_columns="ignore",
            missing_columns="insert",
            raise_if_empty=False,
        )


def all_rows_sound(block: bytes, dialect: Dialect, columns: list[pl.Series], last: pl.Series) -> bool:
    """A kernel: proves for a block without quotes what `_sound_rows` would find, in a sixth of the time."""
    # No row is too short if all have their last cell, and then none is too long if the separators add up.
    if last.has_nulls() or count(block, dialect.separator) != len(last) * (dialect.width - 1):
        return False
    step = MAX_ROW_BYTES // 2
    if any(block.find(b"\n", at, at + step) < 0 for at in range(0, len(block), step)):
        return False
    # A blank row, a rule or the header again would leave no column full of numbers.
    return any(cells.dtype.is_numeric() and not cells.has_nulls() and _is_word(cells.name) for cells in columns)


def _is_word(name: str) -> bool:
    return name[:1].isalpha() and not name.lower().startswith(("inf", "nan"))


def _unquoted(columns: list[pl.Series], block: bytes) -> list[pl.Series]:
    frame, texts = pl.DataFrame(columns), pl.col(pl.String)
    if STRAY_QUOTE.encode() in block:
        frame = frame.with_columns(_with_quotes(cells) for cells in frame.select(texts))
    if b"=" in block:
        # Exports write ="007" so that a spreadsheet keeps the zeros.
        frame = frame.with_columns(texts.str.replace(r'^="([^"]*)"$', "$1"))
    return [_empty_as_blank(cells) if cells.dtype == pl.String else cells for cells in frame]


def _empty_as_blank(cells: pl.Series) -> pl.Series:
    return cells.set(empty.fill_null(False), None) if (empty := cells == "").any() else cells


def _with_quotes(cells: pl.Series) -> pl.Series:
    if not cells.str.contains(STRAY_QUOTE, literal=True).any():
        return cells
    return cells.str.replace(PADDED_QUOTES, "$1").str.replace_all(STRAY_QUOTE, '"', literal=True)


def _shown(row: bytes) -> str:
    return row[:_SHOWN_BYTES].decode(errors="ignore").replace(STRAY_QUOTE, '"').rstrip("\r")
