"""Options and output that several commands share."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jetview as jv
from jetview.errors import InputError
from jetview.files import check_not_input, check_writable
from jetview.parallel import Progress


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads", type=int, metavar="N", help="default: the CPUs this process may use"
    )


def add_bank(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--backend", choices=("native", "numpy"), default="native")
    parser.add_argument(
        "--tolerance", type=float, default=1e-3, help="of the jets (default: %(default)s)"
    )


def add_layout(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tilts", type=float, nargs="+", metavar="DEGREES", help="of each row of numbered pictures"
    )
    parser.add_argument(
        "--degrees", type=float, help="the turn from the first picture to the last, if not one ring"
    )
    parser.add_argument("--no-masks", dest="masks", action="store_false", help="ignore mask files")


def add_capture(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "path",
        type=Path,
        nargs="?" if optional else None,
        help="a folder, a listing of views or a video",
    )
    parser.add_argument("--object", help="which one, where the path holds several")
    add_layout(parser)


def add_samples(parser: argparse.ArgumentParser) -> None:
    how_many = parser.add_mutually_exclusive_group()
    how_many.add_argument("--samples", type=int, help="views that a model stores (default: 36)")
    how_many.add_argument(
        "--quality", type=float, metavar="DB", help="store as few views as reach this PSNR"
    )
    parser.add_argument(
        "--fidelity",
        type=float,
        metavar="DB",
        help="PSNR of the stored photographs: lower for a smaller file, higher for a sharper one",
    )


def add_experiment(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--spacing", type=float, help="of the grid, in working pixels (default: 7)")
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.7,
        help="similarity at which tracking stops (default: %(default)s)",
    )
    parser.add_argument(
        "--no-controls", dest="controls", action="store_false", help="skip the two controls"
    )
    parser.add_argument("--radius", type=float, help="of reconstruction (default: the spacing)")
    parser.add_argument("--max-shift", type=int, default=2, help="in E (default: %(default)s)")
    parser.add_argument("--method", choices=("least_squares", "paper"), default="least_squares")
    parser.add_argument(
        "--cover", action="store_true", help="find how many views meet the paper's limits on E"
    )


def picked(options: argparse.Namespace, names: str) -> dict[str, Any]:
    return {name: getattr(options, name) for name in names.split()}


def layout_of(options: argparse.Namespace) -> dict[str, Any]:
    return picked(options, "tilts degrees masks")


def experiment_of(options: argparse.Namespace) -> dict[str, Any]:
    return picked(options, "spacing threshold controls radius max_shift method cover")


def bank_of(options: argparse.Namespace) -> "jv.GaborBank":
    return jv.GaborBank(**picked(options, "backend tolerance"))


def chosen_bank(options: argparse.Namespace) -> "jv.GaborBank | None":
    """None for the default, so that a saved gallery keeps its own."""
    from jetview.kernels.bank import job_bank

    return None if (bank := bank_of(options)) == job_bank(None) else bank


def views_of(options: argparse.Namespace) -> "jv.ViewSet":
    return jv.load_views(options.path, options.object, **layout_of(options))


def check_output(
    path: Path | None, suffixes: Iterable[str], inputs: Iterable[str | Path] = ()
) -> None:
    if path is None:
        return
    check_writable(path)
    if path.suffix.lower() not in suffixes:
        raise InputError(f"{path} must end in one of {', '.join(sorted(suffixes))}")
    check_not_input(path, inputs, "output")


def emit(options: argparse.Namespace, data: dict[str, Any], text: str) -> None:
    print(json.dumps(data, allow_nan=False) if options.json else text, flush=True)


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Progress | None]:
    """On a terminal only, and gone when the job ends, so that logs and errors stay one line each."""
    if not sys.stderr.isatty():
        yield None
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    with tqdm(desc=label, total=1, leave=False, bar_format=layout, smoothing=0) as bar:

        def show(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield show
