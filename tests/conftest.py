import os
import sys
from pathlib import Path

import pytest

import kbshell.engine.api.statements  # noqa: F401  (teaches the reader each statement, for tests that use it directly)


def pytest_addoption(parser):
    parser.addoption("--update", action="store_true", help="rewrite the output in transcripts to what is printed now")


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """`kbshell` is the one beside this Python, and its history and recovery files stay out of the user's home."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
