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
        ("tilt", "pitch", "rename the column 'pitch' to tilt"),
        ("tilt", "camera_tilt", "rename the column"),
        ("v_1", "v_0", "v_0.png at more than one pose"),
        ("tilt", "azimuth", "more than one pan"),
        ("v_1", "gone", "gone.png does not exist"),
    ],
)
def test_faults_are_named(table, old, new, cause):
    assert cause in refusal(table(CLEAN.replace(old, new)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("name", ["caf\u00e9", "Gr\u00f6\u00dfe \u20ac", "\u00d8l\u2019s"])
def test_tables_as_spreadsheets_encode_them(tmp_path, encoding, name):
    save_all(tmp_path, ring(2), name + "{}.png")
    text = f"file\tpan (\u00b0)\r\n{name}0.png\t0\r\n{name}1.png\t7,5\u00b0\r\n"
    (tmp_path / "views.csv").write_bytes(text.encode(encoding))
    assert jv.load_views(tmp_path).pan.tolist() == [0, 7.5]


@pytest.mark.parametrize(
    "name", ["views.csv.csv", "views.txt", "Views.csv.txt", "views (1).csv", "angles.tsv"]
)
def test_a_table_under_another_name_is_not_passed_over(tmp_path, name):
    save_all(tmp_path, ring(3))
    (tmp_path / name).write_text(CLEAN.replace("in/", ""))
    (tmp_path / "sizes.csv").write_text("file,bytes\nv_0.png,100\n")
    for path in (tmp_path, tmp_path / name):
        assert jv.load_views(path).pan.tolist() == [0, 7.5, 352.5]


def test_angles_that_cannot_be_read_are_not_passed_over(tmp_path):
    (save_all(tmp_path, ring(3)) / "views.xlsx").touch()
    assert "save it as views.csv" in refusal(tmp_path)
    (tmp_path / "shots.csv").write_text("image,yaw\nv_0.png,0\n")
    assert "shots.csv has no header row" in refusal(tmp_path)


def test_radians_are_refused(tmp_path):
    pans = np.radians(np.arange(0, 360, 45))
    rows = [f"v_{i}.png,{pan:.3f}" for i, pan in enumerate(pans)]
    (save_all(tmp_path, ring(8)) / "views.csv").write_text("\n".join(["file,pan", *rows]))
    assert "radians" in refusal(tmp_path) and "radians" in refusal(ring(8), pan=pans - np.pi)


@pytest.mark.parametrize("labels", [(1, 3), (85, 255), ((128, 0, 0), (0, 255, 0))])
def test_every_label_of_a_mask_is_the_object(table, labels):
    folder = table("file,pan,tilt,mask\nin/v_0.png,0,0,m.png\n")
    mask = np.zeros((64, 64, 3), np.uint8)
    mask[20:40, 10:30], mask[20:40, 30:50] = labels
    save(folder / "m.png", mask)
    np.testing.assert_array_equal(jv.load_views(folder)[0].mask, mask.any(2))


def test_a_feathered_mask_stays_fractional(table):
    folder = table("file,pan,tilt,mask\nin/v_0.png,0,0,m.png\n")
    mask = (255 * np.clip((25 - np.hypot(*np.mgrid[-32:32, -32:32])) / 6, 0, 1)).astype(np.uint8)
    save(folder / "m.png", mask)
    np.testing.assert_allclose(jv.load_views(folder)[0].mask, mask / 255, atol=1e-6)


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
