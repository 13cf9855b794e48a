import shlex
import subprocess
import sys
from collections import Counter
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from mcrel import cli
from mcrel.runner.signals import Signals

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Before `-m` chooses among them."""
    seen = Counter()
    for item in items:
        if limit := item.get_closest_marker("slow_past"):
            seen[item.function] += 1
            if seen[item.function] > limit.args[0]:
                item.add_marker("slow")


class Ended(NamedTuple):
    status: int
    out: str
    err: str


def arguments_of(command, figure):
    return shlex.split(command) + ["--no-figure"] * (command.startswith("run ") and not figure)


class Shell:
    """Runs `mcrel` in an empty folder. A run draws its figure only if a test asks, as that takes most of its time."""

    def __init__(self, capsys):
        self._capsys = capsys

    def __call__(self, command, status=0, *, figure=False):
        self._capsys.readouterr()
        ended = Ended(cli.exit_status(arguments_of(command, figure)), *self._capsys.readouterr())
        assert ended.status == status, ended
        return ended

    def refuses(self, command, *causes):
        ended = self(command, 2, figure=True)
        errors = [line for line in ended.err.splitlines() if line.startswith("mcrel: error: ")]
        assert errors == ended.err.splitlines()[-1:]
        for cause in causes:
            assert cause in errors[0]

    @staticmethod
    def start(command, **options):
        """A process of its own, for what ends or limits one."""
        arguments = [sys.executable, "-m", "mcrel", *arguments_of(command, figure=False)]
        return subprocess.Popen(
            arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
        )


@pytest.fixture(scope="session", autouse=True)
def own_signal_handlers():
    """A run in this process must leave Ctrl-C to pytest."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Signals, "install", lambda self: None)
        yield


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Shell(capsys)
