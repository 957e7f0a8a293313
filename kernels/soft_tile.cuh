// The soft-DTW recurrence over one tile of cells, held in registers.
//
// Inside a tile a cell is a least cost and a weighted count of paths, and stands for
// cost - gamma * ln(paths). That takes two exponentials a cell, neither of which the next cell's
// cost waits for, and leaves logarithms to the tile's edge.
#pragma once
#include "cell.cuh"

// Outside the table and the band. It is finite, so that the difference of two is a number.
template <typename T> DEVICE T wall() { return sizeof(T) == 4 ? 0x1p126 : 0x1p1022; }

DEVICE float power_of_two(float x) { return exp2f(x); }
DEVICE double power_of_two(double x) { return exp2(x); }
DEVICE float logarithm(float x) { return __log2f(x); }
DEVICE double logarithm(double x) { return log2(x); }
DEVICE float reciprocal(float x) { return __fdividef(1, x); }
DEVICE double reciprocal(double x) { return 1 / x; }
DEVICE float lesser(float a, float b) { return fminf(a, b); }
DEVICE double lesser(double a, double b) { return b < a ? b : a; }

template <typename T> struct Mass {
  T cost, paths;
};

// A soft minimum, and what the paths of each operand were multiplied by.
template <typename T> struct Merged {
  Mass<T> mass;
  T first, second;
};

// The parts of a cell's paths that come through each neighbour.
template <typename T> struct Shares {
  T diagonal, up, left;
};

template <typename T> struct Softness {
  T sharpness, unit;  // 1 / unit, and gamma * ln 2

  // A NaN in either operand reaches `paths`.
  DEVICE Merged<T> merge(Mass<T> a, Mass<T> b) const {
    const T gap = a.cost - b.cost, factor = power_of_two(-fabs(gap) * sharpness);
    const bool first = gap < 0;
    const T paths = first ? multiply_add(b.paths, factor, a.paths) : multiply_add(a.paths, factor, b.paths);
    return {{lesser(a.cost, b.cost), paths}, first ? T(1) : factor, first ? factor : T(1)};
  }

  DEVICE T value(Mass<T> mass) const { return multiply_add(-unit, logarithm(mass.paths), mass.cost); }
};

// The cells above and left of a tile. They alone decide its shares, so they are all that is kept of a table.
template <typename T, int ROWS, int COLUMNS> struct Border {
  static constexpr int SIZE = COLUMNS + ROWS + 1;
  T at[SIZE];

  DEVICE T& above(int c) { return at[c]; }
  DEVICE T& left(int r) { return at[COLUMNS + r]; }
  DEVICE T& corner() { return at[COLUMNS + ROWS]; }
};

// Calls visit(r, c, mass, shares) on each cell. add_cost(r, c, best) gives the cell's least cost.
template <typename T, int ROWS, int COLUMNS, typename Cost, typename Visit>
DEVICE void fill_tile(Softness<T> softness, Border<T, ROWS, COLUMNS> border, Cost add_cost, Visit visit) {
  Mass<T> cells[ROWS + 1][COLUMNS + 1];
  cells[0][0] = {border.corner(), 1};
  UNROLL for (int c = 0; c < COLUMNS; c++) cells[0][c + 1] = {border.above(c), 1};
  UNROLL for (int r = 0; r < ROWS; r++) cells[r + 1][0] = {border.left(r), 1};
  UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++) {
    const Mass<T> diagonal = cells[r][c], up = cells[r][c + 1], left = cells[r + 1][c];
    const Merged<T> upper = softness.merge(diagonal, up), all = softness.merge(upper.mass, left);
    cells[r + 1][c + 1] = {add_cost(r, c, all.mass.cost), all.mass.paths};
    const T each = reciprocal(all.mass.paths), each_upper = each * all.first;
    visit(r, c, cells[r + 1][c + 1],
          Shares<T>{diagonal.paths * upper.first * each_upper, up.paths * upper.second * each_upper,
                    left.paths * all.second * each});
  }
}
