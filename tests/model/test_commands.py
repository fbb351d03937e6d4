import json

import numpy as np
import pytest
from PIL import Image

import jetview as jv


def test_build_reports_and_never_replaces_an_input(command, tmp_path):
    for number, view in enumerate(jv.Toy().views(24, 1, 96)):
        Image.fromarray(view.image).save(tmp_path / f"{number}.png")
    facts = json.loads(
        command("build", tmp_path, "-o", tmp_path / "toy.jv", "--samples", 12, "--json").out
    )
    assert (facts["samples"], facts["views"], facts["checked"]) == (12, 24, 12)
    assert facts["bytes"] == (tmp_path / "toy.jv").stat().st_size and facts["psnr"] > 27
    assert command("build", tmp_path, "-o", tmp_path / "missing" / "toy.jv").code == 1
    with pytest.raises(jv.InputError, match="one of the inputs"):
        jv.build_model(jv.load_views(tmp_path), 6).save(tmp_path / "3.png")


def test_render_one_view(command, model, tmp_path):
    assert (
        command(
            "render", model.path, "-o", tmp_path / "a.png", "--pan", 30, "--tilt", 40, "--alpha"
        ).code
        == 0
    )
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), model.render(30, 40, alpha=True))
    refused = command("render", model.path, "-o", tmp_path / "b.png", "--tilt", -30)
    assert refused.code == 1 and refused.err.count("\n") == 1 and not (tmp_path / "b.png").exists()


@pytest.mark.parametrize("suffix", ["gif", "webp", "mp4"])
def test_render_a_spin(command, model, tmp_path, suffix):
    path = tmp_path / f"spin.{suffix}"
    assert command("render", model.path, "-o", path, "--frames", 12, "--zoom", 0.99).code == 0
    if suffix == "mp4":
        with pytest.importorskip("av").open(path) as video:
            frames = [
                frame.to_ndarray(format="rgb24")[:127, :127] for frame in video.decode(video=0)
            ]
    else:
        with Image.open(path) as spin:
            frames = [spin.seek(i) or np.asarray(spin.convert("RGB")) for i in range(spin.n_frames)]
    assert len(frames) == 12
    assert np.abs(frames[3] / 255 - model.render(90, 20, zoom=0.99) / 255).mean() < 0.02


def test_demo(command, tmp_path):
    facts = json.loads(command("demo", "-o", tmp_path, "--json").out)
    assert facts["views"] == 2500 and facts["mean"] < min(facts["controls"].values())
    assert facts["model"]["psnr"] > 35
    assert {path.name for path in tmp_path.iterdir()} == {"experiment.png", "toy.jv", "spin.gif"}
