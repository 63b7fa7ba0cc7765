import pytest


def pytest_pycollect_makemodule():
    pytest.importorskip("piper_sdk", reason="The Piper's part is not set up: `vla setup piper`")


@pytest.fixture
def lab():
    from piper_lab import Lab

    lab = Lab()
    yield lab
    lab.close()
