"""Serves the page and its pictures, on loopback only."""

import io
import json
import math
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib import resources
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from jetview import arguments as check
from jetview.errors import first_line
from jetview.geometry.pose import Pose
from jetview.model.model import Model
from jetview.viewer.pictures import show

_FILES = {"/": ("page.html", "text/html"), "/page.js": ("page.js", "text/javascript")}
_POLICY = (
    "default-src 'self'; img-src blob: data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


class Viewer(ThreadingHTTPServer):
    """Port 0 takes a free one."""

    def __init__(self, model: Model, name: str, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", check.whole_number(port, "port", 0, 65535)), _Handler)
        except OSError as error:
            advice = "choose another with --port, or leave that out to take a free one"
            raise OSError(
                error.errno, f"port {port} cannot be used ({first_line(error)}); {advice}"
            ) from None
        self.model, self.name = model, name

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"


class _Handler(BaseHTTPRequestHandler):
    server: Viewer
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # a tab was closed
            super().handle()

    def do_GET(self) -> None:
        # Another site can point its own name at loopback; its requests still carry that name.
        if self.headers.get("Host", "").rsplit(":", 1)[0] not in ("127.0.0.1", "localhost"):
            return self._reply(b"loopback only", "text/plain", HTTPStatus.FORBIDDEN)
        request, model = urlsplit(self.path), self.server.model
        orbit = model.contents.orbit
        if request.path in _FILES:
            name, kind = _FILES[request.path]
            return self._reply(resources.files("jetview.viewer").joinpath(name).read_bytes(), kind)
        if request.path == "/model":
            facts = {
                "name": self.server.name,
                "samples": len(model.samples),
                "tilt": orbit.usual_tilt,
                "roll": math.radians(orbit.roll),
            }
            return self._reply(json.dumps(facts).encode(), "application/json")
        if request.path != "/view":
            return self._reply(b"not found", "text/plain", HTTPStatus.NOT_FOUND)
        try:
            query = dict(parse_qsl(request.query))
            wanted = (
                check.number_within(float(query.get(a, 0)), a, -1e6, 1e6) for a in ("pan", "tilt")
            )
            # The page turns the camera; the pose that it is told has the capture's own angles.
            pan, tilt = orbit.nearest_covered(*orbit.angles.turned(Pose(0, 0), *wanted))
            show(model, pan, tilt, query.get("mode", "picture")).save(
                buffer := io.BytesIO(), "JPEG", quality=95, subsampling=0
            )
        except ValueError as error:
            return self._reply(str(error).encode(), "text/plain", HTTPStatus.BAD_REQUEST)
        return self._reply(buffer.getvalue(), "image/jpeg", pose=json.dumps([pan, tilt]))

    def _reply(
        self, body: bytes, kind: str, status: HTTPStatus = HTTPStatus.OK, pose: str = ""
    ) -> None:
        self.send_response(status)
        headers = {
            "Content-Type": kind,
            "Content-Length": str(len(body)),
            "Content-Security-Policy": _POLICY,
            "Cross-Origin-Resource-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "Cache-Control": "no-store",
            "X-Pose": pose,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A drag makes hundreds of requests."""
