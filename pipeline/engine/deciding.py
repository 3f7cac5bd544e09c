"""Decides about accounts, before any limit: in their own partition, or once their lines have been brought together."""

import numpy as np
import polars as pl

from pipeline.core.columns import ACCOUNT, KEY, LINE, RISK
from pipeline.core.kernels.lines import in_line_order, is_not_among
from pipeline.engine import frames
from pipeline.engine.job import Job
from pipeline.engine.spill import Slot
from pipeline.policy.accounts import LEADS, line_columns, value_accounts, value_single_lines
from pipeline.policy.limits import candidate_columns, has_limits, spent_columns
from pipeline.policy.selection import CALLED, SELECTED, decide


def decide_single_lines(job: Job, index: int, lines: pl.DataFrame) -> pl.DataFrame:
    decided = decide(value_single_lines(_narrowed(job, lines), job.policy.pricing.offers), job.policy)
    job.spill.hold(frames.VERDICTS, (index, 0), decided)
    job.spill.hold(frames.CONTENDERS, (index, 0), _contenders(job, decided)[0])
    _spill_candidates(job, index, decided)
    return decided


def shuffle_by_account(job: Job, index: int, lines: pl.DataFrame) -> None:
    buckets = (lines[ACCOUNT] % len(job.buckets)).cast(pl.UInt16).to_numpy()
    sizes = dict[Slot, int](zip(job.slots(index), np.bincount(buckets, minlength=len(job.buckets)), strict=True))
    order = pl.Series(np.argsort(buckets, kind="stable"), dtype=pl.UInt32)
    job.spill.put_slices(frames.ACCOUNT_LINES, sizes, _narrowed(job, lines), order)


def decide_accounts(job: Job, bucket: int) -> int:
    """Returns how many are selected."""
    lines, sizes = _lines_in(job, bucket)
    decided = decide(value_accounts(lines, job.policy.pricing.offers), job.policy)
    contenders, rows = _contenders(job, decided)
    ends = np.searchsorted(rows.to_numpy(), np.cumsum([0, *sizes.values()]))
    job.spill.put_slices(frames.VERDICTS, sizes, decided)
    job.spill.put_slices(frames.CONTENDERS, dict(zip(sizes, np.diff(ends).tolist(), strict=True)), contenders)
    _spill_candidates(job, bucket, decided)
    return int(decided.select((SELECTED & pl.col(LEADS)).sum()).item())


def _lines_in(job: Job, bucket: int) -> tuple[pl.DataFrame, dict[Slot, int]]:
    """With how many each partition gave. A repeated row has no say in its account."""
    parts = [job.spill.take(frames.ACCOUNT_LINES, (index, bucket)) for index in job.indexes]
    kept = [is_not_among(part[LINE], repeats) for part, repeats in zip(parts, job.repeated_lines, strict=True)]
    sizes: dict[Slot, int] = {(index, bucket): int(flags.sum()) for index, flags in enumerate(kept)}
    return pl.concat(parts, rechunk=True).filter(pl.Series(np.concatenate(kept))), sizes


def candidates(job: Job) -> pl.DataFrame:
    """The accounts that would be called if there were no limits."""
    if job.policy.has_accounts:
        parts = [job.spill.take(frames.CANDIDATES, bucket) for bucket in job.buckets]
    else:
        parts = [without(job.repeated_lines[index], job.spill.take(frames.CANDIDATES, index)) for index in job.indexes]
    return pl.concat(parts, rechunk=True)


def take_verdicts(job: Job, index: int, repeats: pl.Series) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The verdicts on the partition's current rows, and its contenders with theirs, in the order of the file."""
    verdicts, contenders = (
        pl.concat([job.spill.take(kind, slot) for slot in job.slots(index)], rechunk=True)
        for kind in (frames.VERDICTS, frames.CONTENDERS)
    )
    contenders = verdicts.filter(SELECTED).hstack(contenders)
    if job.policy.has_accounts:
        return in_line_order(verdicts), in_line_order(contenders)
    return without(repeats, verdicts), without(repeats, contenders)


def without(repeats: pl.Series, rows: pl.DataFrame) -> pl.DataFrame:
    """Drops a partition's repeated lines. `rows` are in line order."""
    return rows.filter(pl.Series(is_not_among(rows[LINE], repeats))) if len(repeats) else rows


def _narrowed(job: Job, lines: pl.DataFrame) -> pl.DataFrame:
    return lines.select(pl.col(LINE).cast(pl.UInt32), *line_columns(job.policy.pricing.offers))


def _contenders(job: Job, decided: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """With their places among the `decided`."""
    rows = decided.select(SELECTED).to_series().arg_true()
    return decided.drop(*frames.VERDICTS.columns, KEY, RISK, *spent_columns(job.policy))[rows], rows


def _spill_candidates(job: Job, writer: int, decided: pl.DataFrame) -> None:
    if has_limits(job.policy):
        is_called = decided.select(CALLED & pl.col(LEADS)).to_series()
        job.spill.put(frames.CANDIDATES, writer, decided.select(LINE, *candidate_columns(job.policy)).filter(is_called))
