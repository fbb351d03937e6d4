from pathlib import Path

import numpy as np
import pytest
from views.captures import refusal, ring, save, save_all

import jetview as jv

POSES = {"v_0.png": (0, 10), "v_1.png": (7.5, 10), "v_2.png": (352.5, 20.5)}
CLEAN = "file,pan,tilt\nin/v_0.png,0,10\nin/v_1.png,7.5,10\nin/v_2.png,352.5,20.5\n"
SPELLINGS = {
    "clean": CLEAN,
    "columns": "TILT,note,File,Pan\n10,a,in/v_0.png,0\n10,b,in/v_1.png,7.5\n20.5,,in/v_2.png,352.5",
    "synonyms": CLEAN.replace("pan,tilt", "Azimuth,Elevation (deg)"),
    "byte order mark": "\ufeff" + CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".5", ",5"),
    "tabs": CLEAN.replace(",", "\t"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "title": "Shoe, second shoot\n\n" + CLEAN,
    "backslashes": CLEAN.replace("/", "\\"),
    "wrapped pans": CLEAN.replace("352.5", "-7.5").replace(",7.5", ",367.5"),
    "row order": "\n".join(CLEAN.split()[i] for i in (0, 3, 1, 2)),
}


@pytest.fixture
def table(tmp_path):
    save_all(tmp_path / "in", ring(3))

    def write(text):
        (tmp_path / "views.csv").write_bytes(text.encode())
        return tmp_path

    return write


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_poses(table, spelling):
    views = jv.load_views(table(SPELLINGS[spelling]))
    names = [Path(name).name for name in views.names]
    assert dict(zip(names, zip(views.pan, views.tilt, strict=True), strict=True)) == POSES


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("7.5", "7,5", "line 3: more cells"),
        ("7.5", "n/a", "line 3: pan is 'n/a'"),
        ("20.5", "", "line 4: tilt is ''"),
        ("20.5", "120", "line 4: tilt is 120"),
        ("pan", "angle", "no header row"),
        ("tilt", "tilt (rad)", "rename the column"),
        ("tilt", "azimuth", "more than one pan"),
        ("v_1", "gone", "gone.png does not exist"),
    ],
)
def test_faults_are_named(table, old, new, cause):
    assert cause in refusal(table(CLEAN.replace(old, new)))


def test_one_of_several_objects_is_chosen(table):
    folder = table("file,pan,object\nin/v_0.png,0,cup\nin/v_1.png,5,cup\nin/v_2.png,9,shoe\n")
    assert "cup, shoe" in refusal(folder)
    assert jv.load_views(folder, "shoe").pan.tolist() == [9]


def test_object_names_that_look_alike_are_one_object(table):
    folder = table("file,pan,object\nin/v_0.png,0,caf\u00e9\nin/v_1.png,5,cafe\u0301\n")
    assert len(jv.load_views(folder, "cafe\u0301")) == 2


def test_a_given_mask_overrides_segmentation(table):
    folder = table("file,pan,tilt,mask\nin/v_0.png,0,0,m.png\n")
    mask = np.zeros((64, 64), np.uint8)
    mask[20:40, 10:50] = 1
    save(folder / "m.png", mask)
    np.testing.assert_array_equal(jv.load_views(folder)[0].mask, mask)
    assert jv.load_views(folder, masks=False)[0].mask[mask == 0].any()


def test_stated_angles_exclude_the_options_for_angles(table):
    assert "states its own angles" in refusal(table(CLEAN), tilts=[10])
