import shutil
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import jetview as jv
from jetview.collection.names import ModelNames, cell
from jetview.collection.sources import find_sources


def names(*paths):
    return [source.name for source in find_sources(paths, lambda path: False)]


def test_a_folder_holds_captures_and_videos_among_other_files(collection, capture):
    folder = collection("cup10", "cup2", ".hidden")
    for name in ("README.txt", "turn.mp4"):
        (folder / name).touch()
    (folder / "lost").symlink_to(folder / "nowhere")
    shutil.copy(capture / "0.png", folder / "preview.png")
    assert names(folder) == ["cup2", "cup10", "lost", "turn"]
    assert names(folder / "cup2") == names(folder / "cup2" / "views.csv") == ["cup2"]


def test_a_coil_folder_is_its_objects(tmp_path):
    for name in ("obj1__0.png", "obj1__1.png", "obj10__0.png", "obj2__0.png"):
        (tmp_path / name).touch()
    found = find_sources([tmp_path], lambda path: False)
    assert [(s.name, s.member) for s in found] == [(n, n) for n in ("obj1", "obj2", "obj10")]


def test_a_list_is_read_from_its_own_folder_and_equal_names_are_told_apart(collection):
    folder = collection("day1/cup", "day2/cup", "day2/pot")
    (folder / "list.txt").write_text("# two days\nday1/cup\n\n day2 \nday1/../day1/cup\nmissing\n")
    assert names(folder / "list.txt") == ["day1/cup", "day2/cup", "pot", "missing"]
    (folder / "day2" / "pot.mp4").touch()
    assert names(folder / "day2") == ["cup", "pot", "pot.mp4"]


def test_output_folders_inside_the_collection_are_not_objects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("empty", "first"):
        Path(name).mkdir()
    for output in ("first", "second"):
        (row,) = jv.batch(".", output).rows()
        assert row["object"] == "empty" and "holds no pictures" in row["error"]


def test_nothing_to_do_is_an_error(tmp_path, out):
    (tmp_path / "list.txt").write_text("# none\n")
    cases = {"does not exist": tmp_path / "no", "lists no": tmp_path / "list.txt", "empty": []}
    for cause, paths in cases.items():
        with pytest.raises(jv.InputError, match=cause):
            jv.batch(paths, out)
    assert not out.exists()


@given(st.sets(st.text(), max_size=8))
@example({"..", ".", "", "/abs", "a/b", "a_b", "a\\b", "Cup", "cup", "é" * 300, "\udcff", "-o"})
def test_any_names_give_distinct_plain_files(objects):
    files = [ModelNames(objects).file_of(name) for name in objects]
    assert len({file.casefold() for file in files}) == len(objects)
    for file in files:
        assert Path(file).name == file and file[0] not in ".-" and len(file.encode()) < 255


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\t=1", " =1", "\r1"])
def test_formulas_stay_text_and_numbers_stay_numbers(text):
    assert [cell(text), cell(-1.5), cell("a=b")] == ["'" + text, "-1.5", "a=b"]
