"""Every PE runs the tests of this folder, in step: anyshmem-run -n 3 python -m pytest -x"""

from collections.abc import Iterator

import anyshmem
import pytest


@pytest.fixture(scope="session", autouse=True)
def job(request: pytest.FixtureRequest) -> Iterator[None]:
    anyshmem.init()
    yield
    # After a failure the other PEs are somewhere else, and learn of it when this one exits.
    if not request.session.testsfailed:
        anyshmem.finalize()


@pytest.fixture(params=["host", 0], ids=["host", "stream"])
def stream(request: pytest.FixtureRequest) -> object:
    return request.param
