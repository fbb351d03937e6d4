import json
import socket

import numpy as np
import pytest
from PIL import Image, ImageSequence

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


@pytest.mark.parametrize(
    ("suffix", "fps"), [("gif", 60), ("gif", 30), ("gif", 100), ("webp", 100), ("webp", 60)]
)
def test_a_spin_takes_its_stated_time_in_a_browser(model, tmp_path, suffix, fps):
    jv.save_spin(model, tmp_path / f"a.{suffix}", frames=60, fps=fps, zoom=0.3)
    with Image.open(tmp_path / f"a.{suffix}") as spin:
        delays = [frame.load() and frame.info["duration"] for frame in ImageSequence.Iterator(spin)]
    assert min(delays) > 10 and sum(delays) == pytest.approx(60_000 / fps, abs=10)


def test_an_mp4_states_its_colours(model, tmp_path):
    av = pytest.importorskip("av")
    jv.save_spin(model, tmp_path / "a.mp4", frames=4, background=(200, 30, 40))
    with av.open(tmp_path / "a.mp4") as video:
        frame, codec = next(video.decode(video=0)), video.streams.video[0].codec_context
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (
            1,
            1,
            13,
            1,
        )
    luma = 16 + 219 / 255 * np.dot([0.2126, 0.7152, 0.0722], (200, 30, 40))
    assert frame.to_ndarray()[2, 2] == pytest.approx(luma, abs=2)


def test_a_port_in_use_is_named(command, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} cannot be used" in command("view", model.path, "--port", port).err


def test_demo(command, tmp_path):
    facts = json.loads(command("demo", "-o", tmp_path, "--json").out)
    assert facts["views"] == 2500 and facts["mean"] < min(facts["controls"].values())
    assert facts["model"]["psnr"] > 30  # on the object alone
    assert not facts["meets_paper"] and facts["views_needed"] > facts["covering_views"]
    assert {path.name for path in tmp_path.iterdir()} == {"experiment.png", "toy.jv", "spin.gif"}
