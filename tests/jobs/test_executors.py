import os
import subprocess
import sys

import pytest

from config.errors import CallsheetError, InputError
from jobs.workers import executors
from pipeline.engine.broadcast import Broadcast
from pipeline.engine.spill import SpillStore

ORPHANING = """
import os
from jobs.workers import executors
with executors.local_workers(9, workers=2) as workers:
    print(workers[1].submit(os.getpid).result(), flush=True)
    os.kill(os.getpid(), 9)
"""


def add_or_fail(base, item):
    if item == "damaged":
        raise InputError("a partition is damaged")
    if item == "huge":
        os.kill(os.getpid(), 9)
    return base + item


def test_results_keep_their_order_faults_their_message_and_a_killed_worker_is_named(tmp_path):
    with (
        pytest.raises(CallsheetError, match="worker process was killed"),
        executors.local_workers(9, workers=2) as local,
    ):
        workers = Broadcast(10, SpillStore(str(tmp_path)), local)
        assert list(workers.map(add_or_fail, range(6))) == [10, 11, 12, 13, 14, 15]
        with pytest.raises(InputError, match="a partition is damaged"):
            list(workers.map(add_or_fail, [1, "damaged"]))
        list(workers.map(add_or_fail, [1, "huge"]))


def process_of(_, __):
    return os.getpid()


def test_a_partition_comes_back_to_the_worker_that_had_it(tmp_path):
    with executors.local_workers(9, workers=3) as local:
        workers = Broadcast(None, SpillStore(str(tmp_path)), local)
        first, again = (list(workers.map(process_of, range(9))) for _ in range(2))
    assert first == again and len(set(first)) == 3 and first[0] == os.getpid()


def test_a_swapped_working_file_is_not_unpickled(tmp_path):
    with executors.local_workers(1) as local:
        workers = Broadcast(10, SpillStore(str(tmp_path)), local)
        next(tmp_path.iterdir()).write_bytes(b"swapped")
        with pytest.raises(CallsheetError, match="changed during the run"):
            list(workers.map(add_or_fail, [1]))


def test_a_worker_ends_when_its_parent_is_killed():
    # The output stays open until the worker, which shares it, has gone too.
    done = subprocess.run([sys.executable, "-c", ORPHANING], capture_output=True, timeout=60)
    assert done.returncode == -9
    assert int(done.stdout)
