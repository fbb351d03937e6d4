import json
import os
import shutil
import subprocess
import sys

import pytest
from collection.runs import counts, rows, table

import jetview as jv
from jetview.collection.fingerprint import fingerprint


def test_rows_are_the_reports_and_a_bad_object_stops_no_other(collection, capture, out, command):
    folder = collection("a bad", "cup10", "cup2")
    (folder / "a bad" / "20.png").write_bytes(b"not a picture")
    code, printed, said = command("batch", folder, "-o", out, "--json", "--threshold", 0.5)
    assert code == 1
    assert json.loads(printed).items() >= {"objects": 3, "done": 2, "failed": 1}.items()
    assert said.count("\n") == 1 and "'a bad'" in said and "20.png" in said
    found = rows(out)
    assert list(found) == ["a bad", "cup2", "cup10"]
    assert "20.png" in found["a bad"]["error"]
    report = json.loads(json.dumps(jv.evaluate(jv.load_views(capture), threshold=0.5).to_dict()))
    assert found["cup2"].keys() >= report.keys() and found["cup2"]["error"] is None
    for name in ("entries", "mean", "std", "max", "controls", "reach"):
        assert found["cup2"][name] == report[name]
    line = table(out)[1]
    assert all(json.loads(line[key]) == found["cup2"][key] for key in report)
    assert (line["object"], line["error"]) == ("cup2", "")


def test_a_rerun_does_only_what_changed_or_failed(collection, out, command):
    folder = collection("same", "picture", "pose", "broken")
    (folder / "broken" / "0.png").rename(folder / "aside")
    assert counts(jv.batch(folder, out, threads=1)) == (3, 0, 1)
    before = rows(out)
    (folder / "aside").rename(folder / "broken" / "0.png")
    shutil.copy(folder / "same" / "10.png", folder / "picture" / "20.png")
    listing = folder / "pose" / "views.csv"
    listing.write_text(listing.read_text().replace("20.png,20,", "20.png,21,"))
    collection("new")
    redone = []
    assert counts(jv.batch(folder, out, on_row=redone.append)) == (4, 1, 0)
    assert {row["object"] for row in redone} == {"picture", "pose", "broken", "new"}
    assert rows(out)["same"] == before["same"]
    assert rows(out)["picture"]["mean"] != before["picture"]["mean"]
    code, printed, _ = command("batch", folder, "-o", out, "--threads", 1)
    assert code == 0 and printed.startswith("0 done, 5 already finished")
    assert counts(jv.batch(folder / "same", out, spacing=9)) == (1, 0, 0)
    assert len(rows(out)) == 5


def test_the_fingerprint_follows_a_folders_video(tmp_path):
    (tmp_path / "turn.mp4").write_bytes(b"first")
    toy = jv.Toy().views(4, 1)
    views = jv.ViewSet(
        toy.capture.frames,
        toy.shape,
        toy.stated,
        str(tmp_path),
        "video",
        [str(tmp_path / "turn.mp4")],
    )
    before = fingerprint(views, {})
    (tmp_path / "turn.mp4").write_bytes(b"second")
    assert fingerprint(views, {}) != before


def test_models_stay_in_the_folder_and_names_stay_text(capture, tmp_path, out):
    names = ["cup", "=1+1", "../escape"]
    views = (capture / "views.csv").read_text().splitlines()[1::3]
    lines = [f"{name},{capture}/{view}" for name in names for view in views]
    listing = tmp_path / "views.csv"
    listing.write_text("\n".join(["object,file,pan,tilt", *lines]))
    steps = []
    summary = jv.batch(listing, out, build=True, samples=4, progress=lambda *s: steps.append(s))
    assert counts(summary) == (3, 0, 0) and steps == [(i, 3) for i in range(4)]
    found = {row["object"]: row for row in summary.rows()}
    assert {out / row["model"] for row in found.values()} == set(tmp_path.rglob("*.jv"))
    assert {path.parent for path in tmp_path.rglob("*.jv")} == {out}
    assert sorted(line["object"] for line in table(out)) == ["'=1+1", "../escape", "cup"]
    assert jv.load_model(out / "cup.jv").render(20, 15).shape == (64, 64, 3)
    assert (found["cup"]["samples"], found["cup"]["bytes"]) == (4, (out / "cup.jv").stat().st_size)

    (out / "cup.jv").unlink()
    os.utime(listing)
    assert counts(jv.batch(listing, out, build=True, samples=4)) == (1, 2, 0)
    assert (out / "cup.jv").exists()


def test_a_later_run_replaces_no_other_objects_model(collection, out):
    folder = collection("day1/cup", "day2/cup", "day2/mug", "day3/Cup")
    out.mkdir()
    (out / "mug.jv").write_bytes(b"made by hand")
    jv.batch(folder / "day1", out, build=True, samples=4)
    first = (out / "cup.jv").read_bytes()
    for day in ("day2", "day3"):
        jv.batch(folder / day, out, build=True, samples=5)
    found = rows(out)
    assert set(found) == {"cup", "day2/cup", "mug", "Cup"}
    assert len({row["model"].lower() for row in found.values()} - {"mug.jv"}) == 4
    assert (out / "cup.jv").read_bytes() == first and (
        out / "mug.jv"
    ).read_bytes() == b"made by hand"
    assert counts(jv.batch([folder / "day2", folder / "day3"], out, build=True, samples=5)) == (
        0,
        3,
        0,
    )
    assert counts(jv.batch([folder / "day1", folder / "day2"], out, build=True, samples=5)) == (
        1,
        2,
        0,
    )
    assert set(rows(out)) == set(found)
    with pytest.raises(jv.InputError, match="holds models"):
        jv.batch(folder / "day1", out)


def test_a_collection_that_has_moved_stays_finished(collection, out, tmp_path):
    jv.batch(collection("a"), out)
    assert counts(jv.batch((tmp_path / "in").rename(tmp_path / "archive"), out)) == (0, 1, 0)


def test_a_source_that_is_briefly_missing_keeps_its_row(collection, out, tmp_path):
    folder = collection("a", "b")
    jv.batch([folder / "a", folder / "b"], out)
    before, said = rows(out), []
    (folder / "b").rename(tmp_path / "away")
    assert counts(jv.batch([folder / "a", folder / "b"], out, on_row=said.append)) == (0, 1, 1)
    assert rows(out) == before and "does not exist" in said[0]["error"]
    (tmp_path / "away").rename(folder / "b")
    assert counts(jv.batch(folder, out)) == (0, 2, 0)


def test_a_bad_setting_ends_the_run_and_replaces_no_row(collection, out):
    folder = collection("a")
    jv.batch(folder, out)
    before = rows(out)
    with pytest.raises(ValueError, match="threshold must be between"):
        jv.batch(folder, out, threshold=7)
    with pytest.raises(TypeError, match="samples is not a setting of evaluate"):
        jv.batch(folder, out, samples=7)
    assert rows(out) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--samples", 4], "needs --build"),
        (["--build", "--threshold", 0.5], "threshold is a setting of evaluation"),
        (["--threads", 0], "threads must be at least 1"),
        (["--scheduler", ""], "scheduler must be an address"),
    ],
)
def test_bad_options_are_refused_before_any_work(capture, out, command, arguments, cause):
    code, _, said = command("batch", capture, "-o", out, *arguments)
    assert code == 1 and cause in said and not out.exists()


def test_a_script_needs_no_main_guard(capture, out, tmp_path):
    script = tmp_path / "script.py"
    script.write_text("import sys, jetview\nprint(jetview.batch(*sys.argv[1:]).done)")
    assert subprocess.check_output([sys.executable, script, capture, out], text=True) == "1\n"


@pytest.mark.parametrize(("objects", "processes", "each"), [(1, 1, 8), (3, 3, 2), (20, 8, 1)])
def test_cores_are_shared_out_and_never_oversubscribed(
    monkeypatch, collection, out, objects, processes, each
):
    seen = set()

    def run(tasks, count):
        seen.update((count, task.job.threads) for task in tasks)
        yield from ()

    monkeypatch.setattr("jetview.collection.batch.run_locally", run)
    jv.batch(collection(*map(str, range(objects))), out, threads=8)
    assert seen == {(processes, each)}
