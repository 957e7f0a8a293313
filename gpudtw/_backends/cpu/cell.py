"""The two steps of one cell, in each variant of the cost.

A variant is None for the plain squared cost, and otherwise (absolute, penalty) with None for what does not
apply. Its type picks the instructions, so a kernel pays only for what it uses.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from gpudtw._backends.cpu.vectors import emit_call, emit_smaller, emit_splat, emit_sum
from gpudtw.measures.cost import SQUARED, Cost


def variant_of(cost: Cost) -> Any:
    return None if cost is SQUARED or cost == SQUARED else (cost.absolute or None, cost.penalty or None)


def _has(variant: Any, position: int) -> bool:
    return variant != types.none and variant[position] != types.none


@intrinsic
def add_gap(_: Any, variant: Any, gap: Any, total: Any) -> Any:
    """`total` plus the cost of one channel's difference."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if _has(variant, 0):
            return emit_sum(builder, args[2], emit_call(builder, "fabs", args[1]))
        return emit_call(builder, "fmuladd", args[1], args[1], args[2])

    return gap(variant, gap, gap), emit


@intrinsic
def cheapest(_: Any, variant: Any, diagonal: Any, earlier: Any, latest: Any) -> Any:
    """The cheapest way into a cell. Of the two neighbours off the diagonal, `latest` was computed last."""
    return diagonal(variant, diagonal, diagonal, diagonal), lambda _, builder, __, args: emit_cheapest(
        builder, variant, *args
    )


def emit_cheapest(builder: Any, variant_type: Any, variant: Any, diagonal: Any, earlier: Any, latest: Any) -> Any:
    if not _has(variant_type, 1):
        return emit_smaller(builder, emit_smaller(builder, diagonal, earlier), latest)
    penalty = builder.fptrunc(builder.extract_value(variant, 1), diagonal.type.element)
    aside = emit_sum(builder, emit_splat(builder, penalty, diagonal.type.count), emit_smaller(builder, earlier, latest))
    return emit_smaller(builder, diagonal, aside)
