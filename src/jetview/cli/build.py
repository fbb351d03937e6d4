"""jetview build"""

import argparse
from pathlib import Path

import jetview as jv
from jetview.cli import options as shared


def configure(parser: argparse.ArgumentParser) -> None:
    shared.add_capture(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.jv")
    shared.add_samples(parser)
    parser.set_defaults(samples=36)
    shared.add_bank(parser)
    shared.add_threads(parser)
    shared.add_json(parser)


def run(options: argparse.Namespace) -> None:
    views = shared.views_of(options)
    shared.check_output(options.output, (".jv",), views.files)
    settings = shared.picked(options, "samples quality fidelity threads")
    with shared.progress_bar("building") as progress:
        model = jv.build_model(views, **settings, bank=shared.bank_of(options), progress=progress)
    model.save(options.output)
    facts = model.report.to_dict() | {"views": len(views), "bytes": options.output.stat().st_size}
    shared.emit(options, facts, describe(model, len(views), options.output))


def describe(model: "jv.Model", views: int, path: Path) -> str:
    report = model.report
    size = f"{report.samples} of {views:,} views in {path.stat().st_size / 1000:,.0f} kB"
    lines = [
        f"{path}: {size}, built in {report.seconds:.1f} s",
        f"{report.psnr:.1f} dB on the object (worst {report.worst_psnr:.1f}) in {report.checked} "
        f"views that were left out; a cross-fade has {report.cross_fade_psnr:.1f}",
    ]
    return "\n".join(lines + [f"warning: {warning}" for warning in report.warnings])
