"""The examples in docstrings may write files, so each runs in a folder of its own."""

import pytest


@pytest.fixture(autouse=True)
def _folder_for_an_example(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
