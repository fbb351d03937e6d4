"""jetview batch"""

import argparse
import sys
from pathlib import Path
from typing import Any

import jetview as jv
from jetview.cli import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        type=Path,
        nargs="+",
        metavar="PATH",
        help="a capture, a folder of captures, a COIL folder, a table, or a text file of paths",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--build", action="store_true", help="build models instead of evaluating")
    shared.add_samples(parser)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    shared.add_layout(parser)
    shared.add_experiment(parser)
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> int:
    with shared.progress_bar("building" if options.build else "evaluating") as progress:
        summary = jv.batch(
            **shared.picked(options, "paths output build threads scheduler"),
            **shared.layout_of(options),
            **_settings(options),
            bank=shared.bank_of(options),
            progress=progress,
            on_row=_report_failure,
        )
    shared.emit(options, summary.to_dict(), str(summary))
    return 1 if summary.failed else 0


def _settings(options: argparse.Namespace) -> dict[str, Any]:
    """Refuses the other job's options, which would otherwise be ignored for a whole collection."""
    chosen = shared.picked(options, "samples quality fidelity")
    building = {name: value for name, value in chosen.items() if value is not None}
    evaluating = shared.experiment_of(options)
    if not options.build:
        if building:
            raise ValueError(f"--{min(building)} needs --build")
        return evaluating
    plain = argparse.ArgumentParser()
    shared.add_experiment(plain)
    if changed := [name for name, value in evaluating.items() if value != plain.get_default(name)]:
        raise ValueError(f"{changed[0]} is a setting of evaluation, which --build does not run")
    return building


def _report_failure(row: dict[str, Any]) -> None:
    if row["error"]:
        clear_bar = "\r\x1b[K" if sys.stderr.isatty() else ""
        shared.say(f"{clear_bar}jetview: {row['object']!r} failed: {row['error']}")
