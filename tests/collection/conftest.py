import shutil

import pytest
from PIL import Image

import jetview as jv


@pytest.fixture(scope="session")
def capture(tmp_path_factory):
    """A small ring with stated angles, which takes a few hundredths of a second to evaluate."""
    folder, toy, lines = tmp_path_factory.mktemp("capture"), jv.Toy(1), ["file,pan,tilt"]
    for pan in range(0, 360, 10):
        picture = toy.render(toy.camera(pan, 15, 64), (64, 64), alpha=True)
        Image.fromarray(picture).save(folder / f"{pan}.png")
        lines.append(f"{pan}.png,{pan},15")
    (folder / "views.csv").write_text("\n".join(lines) + "\n")
    return folder


@pytest.fixture
def collection(capture, tmp_path):
    def make(*names):
        for name in names:
            shutil.copytree(capture, tmp_path / "in" / name)
        return tmp_path / "in"

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"
