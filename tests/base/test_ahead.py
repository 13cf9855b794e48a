"""Kernels that a second process compiles."""

import os
import subprocess
import sys
import time
from functools import partial

import pytest

from mcrel import Profile, partitions, tilted
from mcrel.base import ahead
from mcrel.partitions.knapsack import KNAPSACK
from mcrel.tilted.chain.table_chain import CHAIN_LOOP
from tests.common import ROOT

PROGRAM = """
import sys
from functools import partial
from mcrel.base import ahead
from mcrel.tilted import NML, weights

ahead.worker_count = lambda _: 2
workers, rehearsal = 2, ahead.Rehearsal(weights._tabulate, partial(weights.weights_of, NML(5, 2), 0))
{change}
ahead.compile_ahead([rehearsal], workers)
ahead.wait_for(rehearsal)
assert weights.weights_of(NML(5, 2), 0).growth[1] == 4
print(len(ahead._helpers), len(rehearsal.kernel.stats.cache_hits))
"""


def helpers_and_cache_hits(cache, change=""):
    command = [sys.executable, "-c", PROGRAM.format(change=change)]
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    ended = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True, check=False)
    assert (ended.returncode, ended.stderr) == (0, "")
    return tuple(map(int, ended.stdout.split()))


def test_a_kernel_comes_from_the_second_process_and_only_once(tmp_path):
    assert helpers_and_cache_hits(tmp_path) == (1, 1)
    assert helpers_and_cache_hits(tmp_path) == (0, 1)


@pytest.mark.parametrize(
    ("change", "helpers"),
    [
        ("workers = 1", 0),
        ("ahead.worker_count = lambda _: 1", 0),
        ("sys.executable = 'no such program'", 0),
        ("rehearsal = rehearsal._replace(call=partial(int, 'no number'))", 1),
    ],
)
def test_without_a_second_process_that_works_it_is_compiled_as_usual(tmp_path, change, helpers):
    assert helpers_and_cache_hits(tmp_path, change) == (helpers, 0)


def test_the_second_process_ends_with_the_first():
    with ahead._start([partial(time.sleep, 600)]) as helper:
        helper.stdin.close()  # as the system does for a process that is killed
    assert helper.returncode == 1


@pytest.mark.parametrize(
    ("rehearsal", "real_call"),
    [
        (CHAIN_LOOP, partial(tilted.sample, tilted.Predictive(Profile.zipf(300)), [-0.4, 0], draws=5, rng=1)),
        (KNAPSACK, partial(partitions.frontier, 50)),
    ],
)
def test_a_rehearsal_has_the_types_of_real_calls(rehearsal, real_call):
    real_call()
    rehearsal.call()
    assert len(rehearsal.kernel.signatures) == 1
