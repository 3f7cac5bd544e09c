"""Cleans and scores every customer, decides who is called, and writes the files that have a row a customer."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass

from jobs.contacts.result_files import seal_workbook
from jobs.stages.lists import start_lists
from jobs.stages.load import Sources
from jobs.stages.plan import plan_job
from jobs.stages.remember import check_and_remember
from jobs.stages.run import Run
from jobs.store.files import flush_files
from jobs.store.workspace import StoredModel
from jobs.workers.cluster import cluster_executor, shared_spill_store
from jobs.workers.executors import local_workers
from jobs.workers.machine import spare_bytes
from pipeline.core.weeks import week_name
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.counts import InputFile, ScoredSnapshot
from pipeline.engine.gates import check_content
from pipeline.engine.gathering import gather
from pipeline.engine.job import Job
from pipeline.engine.snapshot_pass import score_and_select
from pipeline.engine.spill import SpillStore
from pipeline.engine.tally import Tally
from pipeline.features.related.definitions import features_by_name
from pipeline.models.response.model import Response
from pipeline.report.pages import compile_weekly_pages


@dataclass(frozen=True)
class Scored:
    job: Job
    tally: Tally
    snapshot: ScoredSnapshot


@contextmanager
def score_customers(run: Run, sources: Sources, stored: StoredModel, response: Response) -> Iterator[Scored]:
    """Writing long lists and flushing the scores take a while, so both go on beside the stages inside the block."""
    address, table, settings = run.options.cluster, sources.snapshot, run.settings
    with ExitStack() as stack:
        shared = stack.enter_context(shared_spill_store(settings, run.scratch)) if address else None
        executors = stack.enter_context(local_workers(1 if shared else len(table.partitions), settings.machine.workers))
        room = spare_bytes(len(executors)) // len(executors)
        local = SpillStore(tempfile.mkdtemp(prefix="spill-", dir=run.scratch), room=room)
        spill = shared or local
        job = plan_job(run, sources, stored, response, spill)
        meanwhile = stack.enter_context(ThreadPoolExecutor(1))
        if run.options.pages:
            # Now, while this process waits for its workers, and not at the end, when they would be idle.
            meanwhile.submit(compile_weekly_pages, settings)
        here = Broadcast(job, local, executors)
        with cluster_executor(address) if address else nullcontext() as cluster:
            tally, content = score_and_select(job, Broadcast(job, spill, [cluster]) if cluster else here)
        file = InputFile(name=table.name, fingerprint=table.fingerprint, dated=table.dated)
        snapshot = ScoredSnapshot(week=week_name(run.as_of), file=file, content=content, rows=tally.rows.counts)
        check_content(snapshot.rows, content, _exported_inputs(stored), run.last_snapshot, run.options.accept)
        lists = start_lists(run, job, tally.calls, here)
        gather(job, run.week)
        check_and_remember(run, sources, snapshot.rows)
        # Only now, or saving the ledger would wait for it.
        flushing = meanwhile.submit(flush_files, list(run.week.path.rglob("*.parquet")))
        run.stopwatch.lap("clean, score and select")
        yield Scored(job, tally, snapshot)
        for writing in (*lists, flushing):
            writing.result()
    seal_workbook(run.week)


def _exported_inputs(stored: StoredModel) -> list[str]:
    cleaning = stored.model.cleaning
    used = {*cleaning.churn_inputs, *cleaning.bill_inputs} - set(features_by_name(cleaning.related))
    return [column.name for column in cleaning.columns if column.name in used and column.formula is None]
