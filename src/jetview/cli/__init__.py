"""The `jetview` command. Each subcommand is a module with `configure` and `run`."""

import argparse
import gc
import importlib
import logging
import os
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from jetview import __version__
from jetview.errors import with_file_name

_COMMANDS = {
    "demo": "run everything on a built-in toy",
    "evaluate": "run the view-interpolation experiment on a capture",
    "build": "build a model that shows any view of a capture",
    "render": "write one view of a model, or a spin",
    "view": "turn a model in the browser",
    "gallery": "save a gallery, which then starts at once",
    "recognize": "find a gallery's objects and their poses in pictures",
    "batch": "evaluate or build every object of a collection",
    "bench": "time the native backend against the NumPy one",
    "info": "show what jetview runs on, or what it understands of a capture",
}


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit code."""
    parser = argparse.ArgumentParser(
        prog="jetview", description="Gabor jets, view interpolation and recognition."
    )
    parser.add_argument("--version", action="version", version=f"jetview {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    try:
        for name, summary in _COMMANDS.items():
            own = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
            if name in arguments[:1]:  # the others would only slow the start
                module = importlib.import_module(f"jetview.cli.{name}")
                module.configure(own)
        options = parser.parse_args(arguments)
        return int(module.run(options) or 0)
    except KeyboardInterrupt:
        print("jetview: interrupted", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (ValueError, OSError, MemoryError) as error:
        print(f"jetview: {with_file_name(error)}", file=sys.stderr)
        return 1


def main() -> NoReturn:
    # jetview has its own threads; those of a BLAS library would only spin beside them.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(variable, "1")
    # Kernels are short, so a thread that returns from one should not wait long for the GIL.
    sys.setswitchinterval(1e-4)
    gc.set_threshold(200_000)  # importing and compiling make many objects and no garbage
    warnings.filterwarnings("ignore", module="PIL")  # jetview has its own limit on pictures
    warnings.showwarning = lambda message, *_: print(
        f"jetview: warning: {message}", file=sys.stderr
    )
    logging.getLogger("tifffile").setLevel(logging.CRITICAL)
    code = run(sys.argv[1:])
    gc.freeze()
    sys.exit(code)
