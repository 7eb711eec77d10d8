import os

import pytest

# They are scripts for another Python, which has PyTorch.
collect_ignore = ["references.py", "tiny_references.py"]


@pytest.fixture(scope="session")
def peers_python():
    if "PEERS_PYTHON" not in os.environ:
        reason = "PEERS_PYTHON must name a Python with transformers; make test-all sets it"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return os.environ["PEERS_PYTHON"]
