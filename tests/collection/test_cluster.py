"""Against a real scheduler and two worker processes on loopback."""

import signal
import socket
import sys

import psutil
import pytest
from collection.runs import Gate, counts, row_count, rows, started, until

import jetview as jv

distributed = pytest.importorskip("distributed")
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
needs_gate = pytest.mark.skipif(sys.platform != "linux", reason="the gate reads /proc")


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def workers(client):
    """Those alive now: a killed one is restarted."""
    pids = {nanny.pid for nanny in client.cluster.workers.values()}
    return [process for process in psutil.Process().children() if process.pid in pids]


def test_the_cluster_gives_the_local_rows_and_shares_their_reruns(
    client, collection, out, tmp_path, command
):
    folder = collection(*"abcdefgh")
    (folder / "c" / "0.png").unlink()
    code, _, said = command("batch", folder, "-o", out, "--scheduler", client.scheduler.address)
    assert code == 1 and "'c' failed" in said
    jv.batch(folder, tmp_path / "local", threads=1)
    assert rows(out) == rows(tmp_path / "local")
    assert counts(jv.batch(folder, tmp_path / "local", scheduler=client)) == (0, 7, 1)
    with pytest.raises(ValueError, match="threshold must be"):
        jv.batch(folder, out, scheduler=client, threshold=-1)
    until(lambda: not client.cluster.scheduler.tasks)


def test_models_come_back_from_the_cluster(client, collection, out):
    assert jv.batch(collection("a"), out, build=True, samples=4, scheduler=client).done == 1
    assert jv.load_model(out / "a.jv").report.to_dict()["samples"] == 4


@needs_gate
@pytest.mark.parametrize(("retries", "kills"), [(3, 1), (0, 1), (0, 2)])
def test_a_killed_worker_harms_no_other_object(
    client, collection, out, monkeypatch, retries, kills
):
    client.wait_for_workers(2)
    monkeypatch.setattr(client.cluster.scheduler, "allowed_failures", retries)
    folder = collection(*"abcd")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--scheduler", client.scheduler.address) as run:
        for left in reversed(range(kills)):
            gate.kill_holder(lambda: workers(client), then_open=not left)
        assert run.wait() == kills - 1
    failed = {name: row["error"] for name, row in rows(out).items() if row["error"]}
    assert len(rows(out)) == 4 and list(failed) == ["b"] * (kills - 1)
    assert all("died" in cause for cause in failed.values())


@needs_gate
def test_ctrl_c_leaves_the_cluster_without_tasks(client, collection, out):
    client.wait_for_workers(2)
    folder = collection("a", "b")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--scheduler", client.scheduler.address) as run:
        until(lambda: row_count(out) == 1)
        run.send_signal(signal.SIGINT)
        assert (run.communicate()[1], run.returncode) == ("jetview: interrupted\n", 130)
    until(lambda: not client.cluster.scheduler.tasks)
    gate.kill_holder(lambda: workers(client), then_open=True)
    assert list(rows(out)) == ["a"]


def test_a_cluster_that_shuts_down_ends_the_run(capture, out):
    with distributed.LocalCluster(n_workers=0, **LOOPBACK) as cluster:
        with started(capture, "-o", out, "--scheduler", cluster.scheduler_address) as run:
            until(lambda: cluster.scheduler.tasks)
            cluster.close()
            said = run.communicate(timeout=90)[1]
        assert run.returncode == 1 and not rows(out)
    assert "no workers yet" in said and "dropped the run" in said.splitlines()[-1]


def test_a_missing_scheduler_or_package_is_named(capture, out, command, monkeypatch):
    monkeypatch.setattr("jetview.collection.cluster._CONNECT_SECONDS", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        line = ("batch", capture, "-o", out, "--scheduler", f"127.0.0.1:{silent.getsockname()[1]}")
        assert "no Dask scheduler at 127.0.0.1" in command(*line).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "jetview[dask]" in command(*line).err
    assert not out.exists()
