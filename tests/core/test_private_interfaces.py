"""What mcrel uses of Numba beyond its public interface. A failure here says which file must change."""

import numba
import numpy as np
import pytest

from mcrel import jit
from mcrel.jit import kernel_cache
from mcrel.jit.entropy import x_log_x
from mcrel.partitions.tally import tally


def test_numba_still_compiles_without_reference_counts():
    def allocate():
        return np.zeros(3).sum()

    assert numba.njit(allocate)() == 0
    try:
        numba.njit(**jit._NO_REFERENCE_COUNTS)(allocate)()
    except numba.TypingError:
        return  # without the counts, nothing can be allocated
    except KeyError:
        pytest.fail("jit/__init__.py: Numba no longer has the option _nrt")
    pytest.fail("jit/__init__.py: Numba now ignores the option _nrt, so kernels count references")


def test_numba_still_keeps_compiled_code_where_it_is_told():
    wanted = kernel_cache.cache_root() / jit._fingerprint("jit")
    assert x_log_x.stats.cache_path.startswith(str(wanted)), "jit/kernel_cache.py: Numba ignores the locator"


def test_numba_still_links_drafts_into_their_callers():
    helper = jit._compile(lambda pair: pair[0] + pair[1], is_kept=False)
    caller = jit._compile(lambda x: helper((1, x)) + helper((x, 2)), is_kept=False)
    assert caller(3) == 9, "jit/drafts.py: a draft is not run as it was written"
    assert len(helper._drafts) == 1 and not helper.overloads, "jit/drafts.py: Numba no longer asks for drafts"
    assert helper((1.5, 2)) == 3.5


def test_numba_still_takes_the_tally_as_it_is_generated():
    compiled, plain = np.arange(6.0), np.arange(6.0)
    try:
        numba.njit(lambda cells: tally(cells, np.uint64(2), 1.0, 0.5))(compiled)
    except Exception as error:
        pytest.fail(f"partitions/tally.py: Numba's code generator has changed: {error}")
    tally(plain, 2, 1.0, 0.5)
    assert compiled.tolist() == plain.tolist() == [0, 1, 3, 3.5, 4, 5]
