"""jetview evaluate"""

import argparse
from pathlib import Path

import jetview as jv
from jetview.cli import options as shared

FIGURE_SUFFIXES = (".png", ".jpg", ".pdf", ".svg")


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_capture(parser)
    shared.add_experiment(parser)
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)
    parser.add_argument(
        "--figure", type=Path, metavar="FILE", help="draw graphs, reconstructions and errors"
    )


def run(options: argparse.Namespace) -> None:
    views = shared.views_of(options)
    shared.check_output(options.figure, FIGURE_SUFFIXES, views.files)
    bank, settings = shared.bank_of(options), shared.experiment_of(options)
    with shared.progress_bar("evaluating") as progress:
        report = jv.evaluate(
            views, **settings, threads=options.threads, bank=bank, progress=progress
        )
    shared.emit(options, report.to_dict(), str(report))
    if options.figure:
        jv.save_figure(report, views, options.figure)
