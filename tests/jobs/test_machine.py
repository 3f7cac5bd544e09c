import pytest

from jobs.workers.machine import spare_bytes, worker_count

V2, V1 = "0::/jobs/callsheet\n", "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n"


@pytest.mark.parametrize(
    ("groups", "files", "workers"),
    [
        ("", {}, 8),
        (V2, {"cpu.max": "max 100000", "memory.max": "max"}, 8),
        (V2, {"cpu.max": "100000 100000"}, 1),
        (V2, {"jobs/cpu.max": "250000 100000", "jobs/callsheet/cpu.max": "max 100000"}, 3),
        (V2, {"jobs/callsheet/memory.max": "2147483648"}, 4),
        (V2, {"memory.max": "300000000"}, 1),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "200000", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 2),
        (V1, {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "100000"}, 8),
        (V1, {"memory/docker/abc/memory.limit_in_bytes": "1300000000"}, 2),
    ],
)
def test_a_container_on_a_large_host_gets_the_workers_that_its_limits_allow(
    groups, files, workers, tmp_path, monkeypatch
):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": files[name] for name in files}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert worker_count(tmp_path) == workers


@pytest.mark.parametrize(("limit", "spare"), [("max", 600_000_000), ("1300000000", 100_000_000), ("300000000", 0)])
def test_workers_hold_no_more_than_the_container_has_to_spare(limit, spare, tmp_path):
    for name, text in {"proc/self/cgroup": V2, "sys/fs/cgroup/memory.max": limit}.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    assert spare_bytes(2, tmp_path) == spare
