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
        help="a saved .jvg gallery, .jv files, labelled views, or folders of either",
    )
    parser.add_argument(
        "--threshold",
        type=float,
        default=0.5,
        help="the score below which an object is unknown (default: %(default)s)",
    )
    parser.add_argument("--all", action="store_true", help="every known object in each picture")
    parser.add_argument("--figure", type=Path, metavar="FILE", help="draw the matches")
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    shared.check_output(options.figure, _FIGURE_SUFFIXES, options.images)
    if options.figure and len(options.images) > _MOST_DRAWN:
        raise jv.InputError(f"--figure draws at most {_MOST_DRAWN} pictures")
    gallery = jv.load_gallery(options.gallery, shared.chosen_bank(options), options.threads)
    shared.check_output(options.figure, _FIGURE_SUFFIXES, gallery.files)

    def recognize(path: Path) -> list[jv.Match] | str:
        try:
            if options.all:
                return gallery.recognize_all(path, options.threshold)
            return [gallery.recognize(path, options.threshold)]
        except jv.InputError as error:
            shared.say(f"jetview: {error}")
            return str(error)

    def facts_of(result: list[jv.Match] | str) -> dict[str, Any]:
        if isinstance(result, str):
            return {"error": result}
        return {"objects": [m.to_dict() for m in result]} if options.all else result[0].to_dict()

    with Workers(options.threads) as workers:
        results = list(zip(options.images, workers.map(recognize, options.images), strict=True))
    found = [(path, matches) for path, matches in results if not isinstance(matches, str)]
    rows = [{"image": str(path)} | facts_of(result) for path, result in results]
    if found or options.json:
        # One picture's keys stand at the top as well.
        facts = (rows[0] if len(rows) == 1 else {}) | {"matches": rows}
        lines = [
            f"{path}: {match}"
            for path, matches in found
            for match in list(map(str, matches)) or ["nothing known"]
        ]
        shared.emit(options, facts, "\n".join(lines))
    if options.figure and found:
        jv.save_matches([own for _, own in found], [path for path, _ in found], options.figure)
    return int(len(found) < len(results))
