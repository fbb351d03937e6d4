"""jetview recognize"""

import argparse
from pathlib import Path
from typing import Any

import jetview as jv
from jetview.cli import options as shared
from jetview.parallel import Workers

_MOST_DRAWN = 200
_FIGURE_SUFFIXES = (".png", ".jpg", ".webp")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("images", type=Path, nargs="+", metavar="IMAGE")
    parser.add_argument(
        "--gallery",
        type=Path,
        nargs="+",
        action="extend",
        required=True,
        metavar="MODELS",
        help=".jv files, labelled views, or folders of either",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        help="the score below which an object is unknown (default: %(default)s)",
    )
    parser.add_argument("--figure", type=Path, metavar="FILE", help="draw the matches")
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    shared.check_output(options.figure, _FIGURE_SUFFIXES, options.images)
    if options.figure and len(options.images) > _MOST_DRAWN:
        raise jv.InputError(f"--figure draws at most {_MOST_DRAWN} pictures")
    gallery = jv.load_gallery(options.gallery, shared.bank_of(options), options.threads)
    shared.check_output(options.figure, _FIGURE_SUFFIXES, gallery.files)

    def recognize(path: Path) -> jv.Match | str:
        try:
            return gallery.recognize(path, options.threshold)
        except jv.InputError as error:
            shared.say(f"jetview: {error}")
            return str(error)

    with Workers(options.threads) as workers:
        results = list(zip(options.images, workers.map(recognize, options.images), strict=True))
    found = [(path, match) for path, match in results if not isinstance(match, str)]
    rows: list[dict[str, Any]] = [
        {"image": str(path)} | ({"error": m} if isinstance(m, str) else m.to_dict())
        for path, m in results
    ]
    if found or options.json:
        # One picture's keys stand at the top as well.
        facts = (rows[0] if len(rows) == 1 else {}) | {"matches": rows}
        shared.emit(options, facts, "\n".join(f"{path}: {match}" for path, match in found))
    if options.figure and found:
        jv.save_matches([match for _, match in found], [path for path, _ in found], options.figure)
    return int(len(found) < len(results))
