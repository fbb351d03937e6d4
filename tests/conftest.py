import io
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from jetview import _core, cli

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    for item in items:
        if (
            "data" in item.fixturenames
            and not hasattr(item.obj, "hypothesis")
            and "threaded" not in item.name
        ):
            item.add_marker("slow")


@pytest.fixture(scope="session")
def data():
    """Public data sets, which are not part of the project; see docs/architecture.md."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public test data is not beside this checkout")
    return folder


@pytest.fixture(params=_core.supported_isas())
def isa(request):
    before = _core.isa()
    _core.select_isa(request.param)
    yield request.param
    _core.select_isa(before)


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture(scope="session")
def command():
    def run(*arguments):
        with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
            code = cli.run([str(argument) for argument in arguments])
        return Outcome(code, out.getvalue(), err.getvalue())

    return run
