// The table of squared point costs of each pair, for series of many channels.
//
// It is tiled as a matrix product is, but sums differences: an expanded square would lose near twins' digits.
#include "soft_side.cuh"
#include "warp.cuh"

constexpr int TILE = 64, DEPTH = 16, OWN_ROWS = 8, OWN_COLUMNS = 4, ACROSS = TILE / OWN_COLUMNS;

// A block takes one tile of one table. Cells beyond a pair's lengths are left as they are.
template <typename T>
__global__ void __launch_bounds__(BLOCK)
    squared_gaps(SIDE_PARAMETERS(x), SIDE_PARAMETERS(y), int channels, int rows, int columns, T* __restrict__ tables) {
  __shared__ T xs[DEPTH][TILE + 4], ys[DEPTH][TILE + 2];  // The padding spreads a step's channels over the banks.
  const int across = (columns + TILE - 1) / TILE, down = (rows + TILE - 1) / TILE, pair = blockIdx.x / across / down;
  const int top = blockIdx.x / across % down * TILE, left = blockIdx.x % across * TILE;
  const Entry x = BATCH_OF(x)[pair], y = BATCH_OF(y)[pair];
  if (top >= x.length || left >= y.length) return;

  const int row = threadIdx.x / ACROSS * OWN_ROWS, column = threadIdx.x % ACROSS;
  T sums[OWN_ROWS][OWN_COLUMNS] = {};
  ROLLED for (int first = 0; first < channels; first += DEPTH) {
    const int depth = threadIdx.x % DEPTH, channel = first + depth;
    UNROLL for (int k = 0; k < TILE * DEPTH / BLOCK; k++) {
      const int step = k * (BLOCK / DEPTH) + threadIdx.x / DEPTH;
      const long long x_step = x.start + min(top + step, x.length - 1), y_step = y.start + min(left + step, y.length - 1);
      xs[depth][step] = channel < channels ? x_samples[x_step * channels + channel] : T(0);
      ys[depth][step] = channel < channels ? y_samples[y_step * channels + channel] : T(0);
    }
    __syncthreads();
    UNROLL for (int k = 0; k < DEPTH; k++) UNROLL for (int r = 0; r < OWN_ROWS; r++) UNROLL for (int c = 0; c < OWN_COLUMNS; c++)
      sums[r][c] = add_square(xs[k][row + r] - ys[k][column + c * ACROSS], sums[r][c]);
    __syncthreads();
  }

  T* line = tables + ((long long)pair * rows + top + row) * columns + left + column;
  UNROLL for (int r = 0; r < OWN_ROWS; r++, line += columns) UNROLL for (int c = 0; c < OWN_COLUMNS; c++)
    if (top + row + r < x.length && left + column + c * ACROSS < y.length) line[c * ACROSS] = sums[r][c];
}
