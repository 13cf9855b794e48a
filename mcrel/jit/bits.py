"""Instructions that every CPU has and Python lacks, for use inside kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic as _intrinsic

_WORD_BITS = 64
intrinsic: Any = _intrinsic  # its own annotation counts the `context` among the arguments of a call
# Within a kernel, `int` would leave an unsigned number unsigned.
signed: Any = np.int64


@intrinsic
def wide_product(context: Any, first: Any, second: Any) -> Any:
    """The upper and the lower word of the product of two unsigned words."""

    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        word, wide = ir.IntType(_WORD_BITS), ir.IntType(2 * _WORD_BITS)
        product = builder.mul(*(builder.zext(factor, wide) for factor in words))
        halves = builder.lshr(product, wide(_WORD_BITS)), product
        return context.make_tuple(builder, signature.return_type, [builder.trunc(x, word) for x in halves])

    return types.UniTuple(types.uint64, 2)(types.uint64, types.uint64), generate


@intrinsic
def bit_length(context: Any, number: Any) -> Any:
    """As `int.bit_length`, for a number that is not negative."""

    def generate(context: Any, builder: Any, signature: Any, numbers: Any) -> Any:
        return builder.sub(numbers[0].type(_WORD_BITS), builder.ctlz(numbers[0], ir.IntType(1)(0)))

    return types.int64(types.int64), generate


@intrinsic
def bit_count(context: Any, word: Any) -> Any:
    """As `int.bit_count`, for an unsigned word."""

    def generate(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        return builder.ctpop(words[0])

    return types.uint64(types.uint64), generate


@intrinsic
def unpredictable_choice(context: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """One of two unsigned words. The compiler is told not to make a branch of it, which would often be mispredicted."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), generate
