"""jetview gallery"""

import argparse
from pathlib import Path

import jetview as jv
from jetview.cli import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="MODELS",
        help=".jv files, labelled views, folders of either, or other galleries",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.jvg")
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    shared.check_output(options.output, (".jvg",), [])
    gallery = jv.load_gallery(options.paths, shared.chosen_bank(options), options.threads)
    gallery.save(options.output)
    size = options.output.stat().st_size
    facts = {"file": str(options.output), "names": gallery.names, "bytes": size}
    shared.emit(
        options, facts, f"{options.output}: {len(gallery):,} objects in {size / 1e6:.1f} MB"
    )
