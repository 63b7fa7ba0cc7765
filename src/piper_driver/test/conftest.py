from importlib.util import find_spec

import pytest

collect_ignore_glob = [] if find_spec("piper_sdk") else ["test_*.py"]  # `vla setup piper`


@pytest.fixture
def lab():
    from piper_lab import Lab

    lab = Lab()
    yield lab
    lab.close()
