"""A measure's formula as CUDA source: an instance of `Cell` in kernels/measure.cuh."""

import zlib
from functools import cache

from gpudtw.measures.formula import Formula, Node, printed

DEFINED = 8  # the bit of a variant that kernels/cell.cuh has too. The bits above it number the formula.
FORMULAS: dict[int, Formula] = {}  # by variant

_OPERATIONS = {
    "add": "({} + {})",
    "subtract": "({} - {})",
    "multiply": "({} * {})",
    "multiply_add": "multiply_add({}, {}, {})",
    "negate": "(-{})",
    "magnitude": "magnitude({})",
    "root": "root({})",
    "lesser": "lesser({}, {})",
    "greater": "greater({}, {})",
    "if_within": "({} <= {} ? {} : {})",
    "best": "best({}, {}, {})",
}


@cache
def variant_for(formula: Formula) -> int:
    """It follows from the formula, so that CuPy's cache finds the kernels again in another process."""
    variant = (zlib.crc32(repr(formula).encode()) >> 6 | 64) * 2 * DEFINED | DEFINED
    while FORMULAS.setdefault(variant, formula) != formula:
        variant += 2 * DEFINED
    return variant


def cell_source(variant: int) -> str:
    formula = FORMULAS[variant]
    planes, totals = formula.planes, formula.totals

    def text(node: Node, running_sum: str = "") -> str:
        def known(leaf: Node) -> str:
            if leaf[0] in ("x", "y"):
                return f"{leaf[0]}[{planes.index(leaf[1])}]"
            if leaf[0] == "total":
                return f"sums[{totals.index(leaf)}]"
            return f"T({leaf[1]!r})" if leaf[0] == "number" else running_sum if leaf[1] == "sum" else leaf[1]

        return printed(node, known, lambda operation, *operands: _OPERATIONS[operation].format(*operands))

    additions = " ".join(f"sums[{k}] = {text(node[1], f'sums[{k}]')};" for k, node in enumerate(totals))
    return f"""
template <> struct Cell<{variant}> {{
  static constexpr int PLANES = {len(planes)}, SUMS = {max(1, len(totals))};
  static constexpr int BEFORE = {planes.index("before") if "before" in planes else 0}, LAGS = {int(formula.has_lags)};

  template <typename T> static DEVICE void add_channel(const T* x, const T* y, T parameter, T* sums) {{ {additions} }}

  template <typename T, typename Best>
  static DEVICE T value(const T* x, const T* y, const T* sums, T parameter, T by_lag, T diagonal, T up, T left,
                        Best best) {{
    return {text(formula.cell)};
  }}
}};
"""
