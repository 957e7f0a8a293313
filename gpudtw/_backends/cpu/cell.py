"""The two steps of one cell, in each variant of the cost.

A variant is None for the plain squared cost, and otherwise (absolute, penalty, rooted) with None for what does
not apply. Its type picks the instructions, so a kernel pays only for what it uses. For other measures than DTW, see
formulas.py.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic

from gpudtw._backends.cpu.formulas import CELL, compiled_cell
from gpudtw._backends.cpu.vectors import emit_call, emit_smaller, emit_splat, emit_sum
from gpudtw.measures.cost import SQUARED, Cost


def variant_of(cost: Cost, planes: int = 1) -> Any:
    """For points of so many planes."""
    if cost is SQUARED:
        return None
    if cost.traits.has_own_cell:
        return None, None, None, compiled_cell(cost.formula_for_planes(planes)), cost.parameter
    roots = cost.traits.roots_points
    variant = cost.absolute or (roots and planes == 1) or None, cost.parameter or None, (roots and planes > 1) or None
    return variant if any(variant) else None


def has_own_cell(variant: Any) -> bool:
    return variant is not None and len(variant) > CELL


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
def point_cost(_: Any, variant: Any, total: Any) -> Any:
    """From the sum over the channels."""
    return total(
        variant, total
    ), lambda _, builder, __, args: emit_call(builder, "sqrt", args[1]) if _has(variant, 2) else args[1]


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
