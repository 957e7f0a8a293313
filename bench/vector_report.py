"""Counts the vector arithmetic of a cell in the CPU kernel's main loop, for the processor that Numba compiles for."""

import re
from collections import Counter

import numpy as np
from numba import njit

from gpudtw._backends.cpu import batched
from gpudtw._backends.cpu.vectors import REGISTER_BITS

ARITHMETIC = re.compile(r"v?f?(min|sub|add|mul|madd|mla)|fcm|bsl|bit|bif|vblend|vcmp")
IS_VECTOR = re.compile(r"%[xyz]mm|\bv\d+\.|\.(2d|16b)\b")
REGISTERS_A_PASS = 8  # four rows of two registers


def main_loop() -> Counter[str]:
    """The arithmetic of the shortest loop that advances all four rows."""
    kernel = njit(error_model="numpy")(batched.listed_costs.py_func)  # A cached kernel keeps no assembly.
    side = np.zeros((1, 1)), *[np.ones(1, np.int64)] * 3
    kernel(side, side, None, None, np.empty((0, 2), np.int32), 0, np.empty(0), np.empty(0))
    lines = [line.strip() for line in kernel.inspect_asm(kernel.signatures[0]).splitlines()]
    labels = {line[:-1]: number for number, line in enumerate(lines) if line.startswith(".LBB")}
    loops = []
    for number, line in enumerate(lines):
        if (start := labels.get(line.rpartition("\t")[2].rpartition(" ")[2], number)) < number:
            body = [own.split()[0] for own in lines[start:number] if ARITHMETIC.match(own) and IS_VECTOR.search(own)]
            if sum("min" in opcode or "cm" in opcode for opcode in body) >= 2 * REGISTERS_A_PASS:
                loops.append(Counter(body))
    return min(loops, key=Counter.total)


if __name__ == "__main__":
    loop = main_loop()
    print(
        f"{REGISTER_BITS}-bit registers: {loop.total() / REGISTERS_A_PASS:g} vector instructions a cell, {dict(loop)}"
    )
