// Soft-DTW values. With KEEP, each tile's border is stored for soft_backward.cu.
#include "soft_sweep.cuh"

template <typename T, int ROWS, int COLUMNS, int SOURCE, bool BANDED, bool SPREAD, bool KEEP>
__global__ void __launch_bounds__(BLOCK, 1) soft_forward(SOFT_PARAMETERS) {
  SoftTable<T, ROWS, COLUMNS, SOURCE, BANDED, SPREAD> table(SOFT_ARGUMENTS);
  Border<T, ROWS, COLUMNS> border;
  T base;

  const auto start = [&] {
    UNROLL for (int c = 0; c < COLUMNS; c++) border.above(c) = wall<T>();
    border.corner() = table.stack ? wall<T>() : T(0), base = 0;
  };

  const auto step = [&](int level, Edge<T, ROWS>& edge, bool received) {
    if (level < table.levels.first) {
      if (received) border.corner() = edge.at[ROWS - 1], base = edge.base;
      return;
    }
    // The base follows the border's least cell, so that float32 resolves gamma however large the total is.
    T least_above = border.corner(), least_left = edge.at[0];
    UNROLL for (int c = 0; c < COLUMNS; c++) least_above = lesser(least_above, border.above(c));
    UNROLL for (int r = 1; r < ROWS; r++) least_left = lesser(least_left, edge.at[r]);
    const T lowest = lesser(base + least_above, received ? edge.base + least_left : wall<T>());
    const T moved = lowest < wall<T>() / 2 ? lowest : base, shift = base - moved;
    UNROLL for (int c = 0; c < COLUMNS; c++) border.above(c) += shift;
    UNROLL for (int r = 0; r < ROWS; r++) border.left(r) = received ? edge.at[r] + (edge.base - moved) : wall<T>();
    border.corner() += shift, edge.base = base = moved;

    if (KEEP) {
      T* kept = table.kept(level);
      UNROLL for (int k = 0; k < border.SIZE; k++, kept += stacks) *kept = border.at[k];
    }
    table.load(level, level + 1);
    if (table.is_last(level)) {
      Mass<T> last = {};
      table.fill(level, border, [&](int r, int c, Mass<T> mass, Shares<T>) {
        if (r == table.last_row(level) && c == table.last_column()) last = mass;
      });
      const T value = base + table.softness.value(last);
      table.job.write(table.number, value >= wall<T>() / 2 ? infinity<T>() : value + (value - value));  // -inf is no value
      return;
    }
    table.fill(level, border, [&](int r, int c, Mass<T> mass, Shares<T>) {
      if (r == ROWS - 1) border.above(c) = table.softness.value(mass);
      if (c == COLUMNS - 1) edge.at[r] = table.softness.value(mass);
    });
    border.corner() = border.left(ROWS - 1);
  };

  table.template sweep<false>(start, step, [] {});
}
