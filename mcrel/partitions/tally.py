"""A count and a weight added to their cell, by a single vector instruction.

The walk waits on this store, and Numba does not join the two additions by itself. This is the one place that uses
Numba's code generator, whose `context` is private.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, type_callable

from mcrel.core.checks import Floats


def tally(cells: Floats, place: Any, count: float, weight: float) -> None:
    cells[place : place + 2] += count, weight


@type_callable(tally)
def _type_tally(_: Any) -> Callable[..., Any]:
    return lambda cells, place, count, weight: types.none


@lower_builtin(tally, types.float64[::1], types.uint64, types.float64, types.float64)
def _compile_tally(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cells, place, count, weight = arguments
    pair = ir.VectorType(ir.DoubleType(), 2)
    first = context.make_array(signature.args[0])(context, builder, cells).data
    cell = builder.bitcast(builder.gep(first, [place]), pair.as_pointer())
    addend = builder.insert_element(pair([0.0, 0.0]), count, ir.IntType(32)(0))
    addend = builder.insert_element(addend, weight, ir.IntType(32)(1))
    builder.store(builder.fadd(builder.load(cell, align=8), addend), cell, align=8)
    return context.get_dummy_value()
