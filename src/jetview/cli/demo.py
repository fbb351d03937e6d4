"""jetview demo"""

import argparse
from pathlib import Path

import jetview as jv
from jetview.cli import options as shared
from jetview.cli.build import describe


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("jetview-demo"),
        metavar="FOLDER",
        help="default: %(default)s",
    )
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    options.output.mkdir(parents=True, exist_ok=True)
    figure, saved, spin = (
        options.output / name for name in ("experiment.png", "toy.jv", "spin.gif")
    )
    views, job = jv.Toy().views(), {"threads": options.threads, "bank": shared.bank_of(options)}
    shared.say(f"Running the experiment on {len(views)} views of a toy, then building its model.")
    with shared.progress_bar("evaluating") as progress:
        report = jv.evaluate(views, cover=True, progress=progress, **job)
    jv.save_figure(report, views, figure)
    with shared.progress_bar("building") as progress:
        model = jv.build_model(views, progress=progress, **job)
    model.save(saved)
    jv.save_spin(model, spin, zoom=2, threads=options.threads)
    facts = report.to_dict() | {"model": model.report.to_dict()}
    shared.emit(options, facts, f"{report}\n\n{describe(model, len(views), saved)}")
    shared.say(f"\nSee {figure} and {spin}, or turn the toy yourself: jetview view {saved}")
