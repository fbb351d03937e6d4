import errno
import os
import tracemalloc

import pytest
from collection.runs import rows, table

import jetview as jv
from jetview.collection import journal
from jetview.collection.results import open_results


def row(name, **more):
    return {"object": name, "error": None, "mean": 0.5, "fingerprint": "f", **more}


def test_what_a_crash_leaves_is_repaired(out):
    with open_results(out) as results:
        results.add(row("a"), None)
    with (out / "results.jsonl").open("a") as file:
        file.write('{"object": "b", "err')
    (out / "results.csv").write_text("object,err")
    (out / ".0123456789ab.part.jv").touch()
    with open_results(out) as results:
        assert (results.finished("a"), results.finished("b")) == ("f", None)
        results.add(row('c,"\n\udcff'), None)
    assert list(rows(out)) == ["a", 'c,"\n\udcff']


def test_columns_follow_the_first_success_and_rows_show_at_once(out):
    with open_results(out) as results:
        results.add({"object": "bad", "error": "=why"}, None)
        results.add(row("good"), None)
        assert [(line["error"], line["mean"]) for line in table(out)] == [
            ("'=why", ""),
            ("", "0.5"),
        ]


def test_an_interrupted_rerun_leaves_one_row_per_object(out):
    with pytest.raises(KeyboardInterrupt), open_results(out) as results:
        results.add(row("a"), None)
        results.add(row("a", mean=1), None)
        raise KeyboardInterrupt
    assert rows(out)["a"]["mean"] == 1


@pytest.mark.parametrize("whole_writes", [0, 1])
def test_a_row_that_does_not_fit_is_taken_back(out, monkeypatch, whole_writes):
    write, shares = os.write, iter([None] * whole_writes + [5])

    def filling(descriptor, data):
        for share in shares:
            return write(descriptor, data[:share])
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match=r"results\..* No space"), open_results(out) as results:
        results.add(row("a"), None)
        monkeypatch.setattr(os, "write", filling)
        results.add(row("b"), None)
    monkeypatch.undo()
    assert len(table(out)) == 1 and (out / "results.jsonl").read_text().endswith("}\n")
    with open_results(out):
        assert len(rows(out)) == 1 + whole_writes


@pytest.mark.parametrize("name", ["results.csv", "results.jsonl"])
def test_files_of_other_programs_are_left_alone(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(jv.InputError, match=name):
        jv.batch(tmp_path, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_rows_are_not_held_and_the_files_are_not_rewritten_for_each(out, monkeypatch):
    rewrite, rewritten = journal.rewrite, []
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    monkeypatch.setattr(journal, "rewrite", lambda *a: rewritten.append(a[0]) or rewrite(*a))
    tracemalloc.start()
    with open_results(out) as results:
        for i in range(2000):
            results.add(row(f"object {i}", matrix=str(i) * 1000), None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2000 * 1000 and len(rewritten) == 4 and len(rows(out)) == 2000
