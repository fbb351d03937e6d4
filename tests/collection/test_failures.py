"""Runs that are killed, interrupted or out of room. A gate holds each at a known place."""

import os
import resource
import signal
import sys

import pytest
from collection.runs import Gate, counts, is_gone, row_count, rows, started, until

import jetview as jv
from jetview.collection.results import open_results

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the gate reads /proc")


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_keeps_its_results_and_leaves_no_process(collection, out, stop):
    folder = collection("a", "b", "c")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--threads", 1) as run:
        worker = gate.holder(run.children)
        until(lambda: row_count(out) == 1)
        with pytest.raises(jv.InputError, match="another run is writing"):
            jv.batch(folder, out)
        os.killpg(run.pid, stop)
        said = run.communicate()[1]
        until(lambda: is_gone(worker))
    if stop == signal.SIGINT:
        assert (run.returncode, said) == (130, "jetview: interrupted\n")
    assert list(rows(out)) == ["a"]
    gate.open()
    assert counts(jv.batch(folder, out, threads=1)) == (2, 1, 0)


def test_a_killed_worker_is_replaced_and_its_object_tried_again(collection, out):
    folder = collection("a", "b", "c")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--threads", 2) as run:
        gate.kill_holder(run.children, then_open=True)
        assert run.wait() == 0
    assert [row["error"] for row in rows(out).values()] == [None] * 3


def test_an_object_that_kills_two_workers_fails_alone(collection, out):
    folder = collection("a", "b", "c")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--threads", 1) as run:
        for _ in range(2):
            gate.kill_holder(run.children, then_open=False)
        assert run.wait() == 1
    a, b, c = rows(out).values()
    assert a["error"] is c["error"] is None and "died twice" in b["error"]


def test_a_full_disk_ends_the_run_with_whole_files(collection, out):
    folder = collection("a", "b", "c")
    gate = Gate(folder / "b")
    with started(folder, "-o", out, "--threads", 1) as run:
        until(lambda: row_count(out) == 1)
        room = (out / "results.jsonl").stat().st_size + 100
        run.rlimit(resource.RLIMIT_FSIZE, (room, room))
        gate.kill_holder(run.children, then_open=True)
        said = run.communicate()[1]
    assert run.returncode == 1 and "results.jsonl could not be written" in said
    assert said.count("\n") == 1 and list(rows(out)) == ["a"]
    assert counts(jv.batch(folder, out, threads=1)) == (2, 1, 0)


def test_a_model_that_does_not_fit_leaves_the_earlier_one(out):
    row = {"object": "a", "error": None, "model": "a.jv", "bytes": 3, "fingerprint": "old"}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_results(out) as results:
        results.add(row, b"old")
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
        try:
            with pytest.raises(OSError, match=r"a\.jv could not be written"):
                results.add(row | {"fingerprint": "new"}, bytes(2 << 20))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert rows(out) == {"a": row} and (out / "a.jv").read_bytes() == b"old"
