import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import jetview as jv
from jetview.pictures.files import read_picture
from jetview.pictures.plain_png import is_plain_png

COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(rows, width, channels, extra=b""):
    """`rows` are filtered already. The stream is cut into many chunks."""
    header = struct.pack(">IIBBBBB", width, len(rows), 8, COLOUR_TYPES[channels], 0, 0, 0)
    stream = zlib.compress(rows.tobytes())
    data = b"".join(chunk(b"IDAT", stream[i : i + 99]) for i in range(0, len(stream), 99))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + extra + data + chunk(b"IEND", b"")


def random_rows(width, channels, busy):
    random = np.random.default_rng(width)
    rows = random.integers(0, 256, (60, 1 + width * channels), np.uint8)
    rows *= random.random(rows.shape) < busy
    rows[:, 0] = random.integers(0, 5, len(rows))
    return rows


@pytest.mark.parametrize("busy", [1, 0.01])
@pytest.mark.parametrize("width", [1, 8, 17, 75])
@pytest.mark.parametrize("channels", COLOUR_TYPES)
def test_every_filter_gives_pillows_pixels(channels, width, busy):
    data = png(random_rows(width, channels, busy), width, channels, chunk(b"sRGB", b"\0"))
    assert is_plain_png(data)
    expected = np.atleast_3d(Image.open(io.BytesIO(data)))
    np.testing.assert_array_equal(read_picture(io.BytesIO(data))[0], expected)


@pytest.mark.parametrize(
    "extra",
    [chunk(b"tRNS", bytes(6)), chunk(b"eXIf", b"MM"), chunk(b"tEXt", b"Raw profile type exif\0")],
)
def test_files_that_say_more_are_left_to_pillow(extra):
    assert not is_plain_png(png(random_rows(8, 3, 1), 8, 3, extra))


def test_damage_is_named(tmp_path):
    rows = random_rows(30, 3, 1)
    whole, unknown_filter = png(rows, 30, 3), rows.copy()
    unknown_filter[7, 0] = 5
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for data in (whole[:900], flipped, png(unknown_filter, 30, 3), png(rows, 31, 3)):
        (tmp_path / "a.png").write_bytes(data)
        with pytest.raises(jv.InputError, match=r"a\.png cannot be read: its pixels are"):
            read_picture(tmp_path / "a.png")
