"""jetview info"""

import argparse
from pathlib import Path

import jetview as jv
from jetview.cli import options as shared
from jetview.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_capture(parser, optional=True)
    shared.add_json(parser)
    parser.add_argument(
        "--sheet", type=Path, metavar="FILE", help="save a contact sheet with masks and grids"
    )


def run(options: argparse.Namespace) -> None:
    if options.path is None:
        if options.sheet:
            raise InputError("--sheet needs the path of a capture")
        info = jv.system_info()
        rows = {
            name: " ".join(value) if isinstance(value, list) else value
            for name, value in info.items()
        }
        shared.emit(options, info, "\n".join(f"{name:<16}{value}" for name, value in rows.items()))
        return
    from jetview.views.summary import describe, save_contact_sheet, summarise

    views = shared.views_of(options)
    shared.check_output(options.sheet, (".png", ".jpg", ".webp"), views.files)
    summary = summarise(views)
    shared.emit(options, summary, describe(summary))
    if options.sheet:
        save_contact_sheet(views, options.sheet)
