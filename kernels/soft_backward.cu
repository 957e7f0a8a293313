// Gradients and the expected alignment of soft-DTW.
//
// One unit flows back from the last cell, and each cell passes on what it gets by its shares, which
// are worked out again from the tile's border. Shares sum to 1, so no rounding can blow the flow up.
// Alignments must start as zeros. Barriers order all additions to one address, so they are reproducible.
#include "soft_sweep.cuh"

// Each result holds so many rows or columns for a pair. It is not wanted if that number is 0.
template <typename T, int ROWS, int COLUMNS, int SOURCE, bool BANDED, bool SPREAD>
__global__ void __launch_bounds__(BLOCK, 1)
    soft_backward(SOFT_PARAMETERS, T* x_gradients, int x_steps, T* y_gradients, int y_steps, T* alignments,
                  int alignment_rows, int alignment_columns) {
  SoftTable<T, ROWS, COLUMNS, SOURCE, BANDED, SPREAD> table(SOFT_ARGUMENTS);
  constexpr bool MULTICHANNEL = SOURCE == PLANES;
  const int depth = MULTICHANNEL ? channels : 1;
  T* const x_gradient = x_gradients + (long long)table.number * x_steps * depth;
  T* const y_gradient = y_gradients + (long long)table.number * y_steps * depth;
  T* const alignment = alignments + (long long)table.number * alignment_rows * alignment_columns;
  if (table.has_pair && table.first_strip == 0) {
    ROLLED for (long long k = table.lane; k < (long long)x_steps * depth; k += group_size) x_gradient[k] = 0;
    ROLLED for (long long k = table.lane; k < (long long)y_steps * depth; k += group_size) y_gradient[k] = 0;
  }
  // Registers have room for 8 bytes of a cell's shares. But for `volatile`, the compiler would keep the rest too.
  constexpr bool PARKS_UP = sizeof(T) > 4;
  __shared__ volatile T parked[1 + PARKS_UP][ROWS][COLUMNS][BLOCK];
  Border<T, ROWS, COLUMNS> next_border;
  T below[COLUMNS], past_corner, y_sums[COLUMNS];

  const auto fetch = [&](int level) {
    const T* kept = table.kept(level);
    UNROLL for (int k = 0; k < next_border.SIZE; k++, kept += stacks) next_border.at[k] = *kept;
  };

  const auto add_y_sums = [&](int channel) {
    T* sum = y_gradient + (long long)table.stack * COLUMNS * depth + channel;
    UNROLL for (int c = 0; c < COLUMNS; c++, sum += depth) {
      if (y_steps && c <= table.last_column()) atomicAdd(sum, 2 * y_sums[c]);
      y_sums[c] = 0;
    }
  };

  const auto start = [&] {
    UNROLL for (int c = 0; c < COLUMNS; c++) below[c] = y_sums[c] = 0;
    past_corner = 0;
    fetch(table.levels.end - 1);
  };

  const auto step = [&](int level, Edge<T, ROWS>& edge, bool received) {
    T flow[ROWS + 1][COLUMNS + 1] = {}, total = 0;  // row 0 and column 0 are the border's
    UNROLL for (int c = 0; c < COLUMNS; c++) total += flow[ROWS][c + 1] = below[c];
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (received) flow[r + 1][COLUMNS] += edge.at[r], total += edge.at[r];
      edge.at[r] = 0;
    }
    edge.at[ROWS - 1] = past_corner, past_corner = 0;
    if (level < table.levels.first) return;
    const Border<T, ROWS, COLUMNS> border = next_border;
    if (level > table.levels.first) fetch(level - 1);
    if (table.is_last(level)) {
      const bool has_path = SOURCE != TABLES || values[table.number] != infinity<T>();
      UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++)
        flow[r + 1][c + 1] = has_path && r == table.last_row(level) && c == table.last_column();
    } else if (total == 0) {  // far from every good path, which is most of a long table
      return table.prefetch(level - 1);
    }

    Shares<T> shares[ROWS][COLUMNS];
    table.load(level, level - 1);
    table.fill(level, border, [&](int r, int c, Mass<T>, Shares<T> own) {
      shares[r][c] = own, parked[0][r][c][threadIdx.x] = own.diagonal;
      if (PARKS_UP) parked[PARKS_UP][r][c][threadIdx.x] = own.up;
    });
    UNROLL for (int r = ROWS - 1; r >= 0; r--) UNROLL for (int c = COLUMNS - 1; c >= 0; c--) {
      const T through = flow[r + 1][c + 1], diagonal = parked[0][r][c][threadIdx.x];
      const T up = PARKS_UP ? T(parked[PARKS_UP][r][c][threadIdx.x]) : shares[r][c].up;
      flow[r][c] = multiply_add(through, diagonal, flow[r][c]);
      flow[r][c + 1] = multiply_add(through, up, flow[r][c + 1]);
      flow[r + 1][c] = multiply_add(through, shares[r][c].left, flow[r + 1][c]);
    }
    UNROLL for (int c = 0; c < COLUMNS; c++) below[c] = flow[0][c + 1];
    UNROLL for (int r = 0; r < ROWS; r++) edge.at[r] += flow[r + 1][0];
    past_corner = flow[0][0];

    if (alignment_rows) {
      T* line = alignment + (long long)level * ROWS * alignment_columns + table.stack * COLUMNS;
      UNROLL for (int r = 0; r < ROWS; r++, line += alignment_columns) UNROLL for (int c = 0; c < COLUMNS; c++)
        if (r <= table.last_row(level) && c <= table.last_column()) line[c] = flow[r + 1][c + 1];
    }
    table.each_channel(level, [&](int channel) {
      T* sum = x_gradient + (long long)level * ROWS * depth + channel;
      UNROLL for (int r = 0; r < ROWS; r++, sum += depth) {
        T x_sum = 0;
        UNROLL for (int c = 0; c < COLUMNS; c++) {
          const T gap = table.ys[c] - table.xs[r];  // the cost's own gap would be kept in a register
          x_sum = multiply_add(flow[r + 1][c + 1], gap, x_sum);
          y_sums[c] = multiply_add(flow[r + 1][c + 1], gap, y_sums[c]);
        }
        if (x_steps && r <= table.last_row(level)) atomicAdd(sum, -2 * x_sum);
      }
      if (MULTICHANNEL) add_y_sums(channel);
    });
  };

  table.template sweep<true>(start, step, [&] {
    if (SOURCE == ONE_CHANNEL) add_y_sums(0);
  });
}
