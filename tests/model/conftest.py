import pytest

import jetview as jv


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The toy's, saved and reloaded."""
    path = tmp_path_factory.mktemp("model") / "toy.jv"
    jv.build_model(jv.Toy(4).views(40, 10)).save(path)
    loaded = jv.load_model(path)
    loaded.path = path
    return loaded
