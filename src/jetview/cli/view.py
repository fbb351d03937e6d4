"""jetview view"""

import argparse
import webbrowser
from contextlib import suppress
from pathlib import Path
from threading import Thread

import jetview as jv
from jetview.cli import options as shared
from jetview.viewer.server import Viewer


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path)
    parser.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    parser.add_argument(
        "--no-browser", dest="browser", action="store_false", help="only print the address"
    )


def run(options: argparse.Namespace) -> None:
    with Viewer(jv.load_model(options.model), options.model.name, options.port) as viewer:
        shared.say(f"Serving {viewer.url} (Ctrl-C stops it)")
        if options.browser:
            Thread(
                target=webbrowser.open, args=[viewer.url], daemon=True
            ).start()  # some browsers block
        with suppress(KeyboardInterrupt):
            viewer.serve_forever()
