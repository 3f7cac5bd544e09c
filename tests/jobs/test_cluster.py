import os
import socket
import threading
import time

import polars as pl
import pytest
from distributed import Client, LocalCluster
from moto.server import ThreadedMotoServer
from polars.testing import assert_frame_equal
from s3fs import S3FileSystem

from config.errors import CallsheetError
from pipeline.engine import deduplication, ranking
from pipeline.features import cleaning
from tests.weeks import configure, decided, run, scores, snapshot

PARTS = 12


@pytest.fixture(scope="module")
def s3():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_ALLOW_HTTP": "true",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield S3FileSystem(skip_instance_cache=True)
    server.stop()


@pytest.fixture
def cluster(s3):
    """Two worker processes on loopback, which inherit the address of the local S3 server."""
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as started:
        yield started


@pytest.fixture
def partitioned(workspace):
    """A second week, under cool-down and capacity, in parts that repeat each other's customers with other values."""
    configure(workspace, "[costs]\noffer = 10\n[calling]\ncapacity = 60")
    run(workspace)
    rows = snapshot(workspace)
    rows = pl.concat([rows, rows.head(100).with_columns(support_tickets=pl.lit("5"))])
    rows.write_csv(workspace / "snapshots" / "2027-01-11.csv")
    expected = run(workspace, week=1)
    result = expected.calling_list.read_text(), scores(expected), expected.summary.rows
    assert decided(expected, "cooldown") and decided(expected, "over_capacity") and result[2].duplicates >= 100

    (workspace / "parts").mkdir()
    for index, part in enumerate(rows.iter_slices(rows.height // PARTS + 1)):
        part.write_parquet(workspace / "parts" / f"part-{index:02}.parquet")
    point_at(workspace, "snapshots/*.csv", "parts")
    return result


def point_at(workspace, old, new):
    file = workspace / "callsheet.toml"
    file.write_text(file.read_text().replace(f'"{old}"', f'"{new}"'))


def assert_same(week, expected):
    assert (week.calling_list.read_text(), week.summary.rows) == (expected[0], expected[2])
    assert_frame_equal(scores(week), expected[1], check_exact=True)


def test_partitions_buckets_and_bands_change_nothing(workspace, partitioned, monkeypatch):
    monkeypatch.setattr(deduplication, "BUCKET_ROWS", 300)
    monkeypatch.setattr(ranking, "BAND_ROWS", 7)
    assert_same(run(workspace, week=1, redo=True), partitioned)


def test_customers_whose_keys_start_alike_stay_apart(workspace, monkeypatch):
    customers = snapshot(workspace)["customer_id"].n_unique()
    exact = cleaning.id_keys
    monkeypatch.setattr(cleaning, "id_keys", lambda ids: exact(ids) >> 58 << 58)
    week = run(workspace)
    assert week.summary.rows.scored == scores(week)["customer_id"].n_unique() == customers


def test_a_cluster_gives_the_same_week_when_a_worker_is_killed_and_on_s3(workspace, partitioned, cluster, s3):
    with Client(cluster, set_as_default=False) as client:
        victim = min(client.run(os.getpid).values())
    killed_after = []

    def kill_midway():
        deadline = time.monotonic() + 60
        while not (done := list(workspace.glob(".callsheet/*/spill-*/figures-*"))) and time.monotonic() < deadline:
            time.sleep(0.002)
        os.kill(victim, 9)
        killed_after.append(len(done))

    killer = threading.Thread(target=kill_midway)
    killer.start()
    assert_same(run(workspace, week=1, redo=True, cluster=cluster.scheduler_address), partitioned)
    killer.join()
    assert killed_after[0] > 0

    s3.mkdir("customers")
    s3.put(str(workspace / "parts"), "customers/parts", recursive=True)
    point_at(workspace, "parts", "s3://customers/parts")
    configure(workspace, '[storage]\nscratch = "s3://customers/scratch"')
    assert_same(run(workspace, week=1, redo=True, cluster=cluster.scheduler_address), partitioned)
    s3.invalidate_cache()
    assert s3.find("customers/scratch") == []


def test_an_unreachable_cluster_is_a_clear_error(workspace, monkeypatch):
    monkeypatch.setattr("jobs.workers.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(CallsheetError, match=f"No Dask scheduler answers at {address}") as raised:
            run(workspace, cluster=address)
    assert raised.value.exit_status == 1
    assert not (workspace / "runs").exists()
