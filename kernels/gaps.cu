// The summed costs of the gaps between every x and every y, tiled like a matrix product.
// A block takes 64 x 64 pairs and a thread 8 x 4. With CAPPED, x has two more planes that cap its gaps.
#include "gap.cuh"
#include "warp.cuh"

constexpr int TILE = 64, DEPTH = 8, DOWN = 8, ACROSS = 4;

// Negated on the way in, so that the inner loop only adds. Steps past the end are the whole line.
template <typename T, int PLANES>
DEVICE void stage(T (&tile)[PLANES][DEPTH][TILE + 4], const T* series, int first, int count, long long begin,
                  long long steps) {
  const int k = threadIdx.x % DEPTH;
  UNROLL for (int plane = 0; plane < PLANES; plane++) UNROLL for (int i = 0; i < TILE; i += BLOCK / DEPTH) {
    const int member = i + threadIdx.x / DEPTH;
    const long long at = ((long long)min(first + member, count - 1) * PLANES + plane) * steps + begin + k;
    const T value = begin + k < steps ? series[at] : infinity<T>();
    tile[plane][k][member] = plane < 2 ? -value : value;
  }
}

template <typename T, bool CAPPED, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1)
    gaps(const T* __restrict__ x, int x_count, const T* __restrict__ y, int y_count, long long steps,
         T* __restrict__ result) {
  constexpr int PLANES = CAPPED ? 4 : 2;
  alignas(16) __shared__ T xs[PLANES][DEPTH][TILE + 4];
  alignas(16) __shared__ T ys[2][DEPTH][TILE + 4];
  const int tiles_across = (y_count + TILE - 1) / TILE;
  const int top = blockIdx.x / tiles_across * TILE, left = blockIdx.x % tiles_across * TILE;
  const int row = threadIdx.x / (TILE / ACROSS) * DOWN, column = threadIdx.x % (TILE / ACROSS) * ACROSS;

  T sums[DOWN][ACROSS] = {};
  ROLLED for (long long begin = 0; begin < steps; begin += DEPTH) {
    stage(xs, x, top, x_count, begin, steps);
    stage(ys, y, left, y_count, begin, steps);
    __syncthreads();
    _Pragma("unroll 2") for (int k = 0; k < DEPTH; k++)
      UNROLL for (int i = 0; i < DOWN; i++) UNROLL for (int j = 0; j < ACROSS; j++) {
        T above = xs[1][k][row + i] + ys[0][k][column + j], below = xs[0][k][row + i] + ys[1][k][column + j];
        if (CAPPED) above = min(above, xs[PLANES - 2][k][row + i]), below = min(below, xs[PLANES - 1][k][row + i]);
        sums[i][j] = add_gap<VARIANT>(above, below, sums[i][j]);
      }
    __syncthreads();
  }
  UNROLL for (int i = 0; i < DOWN; i++) UNROLL for (int j = 0; j < ACROSS; j++)
    if (top + row + i < x_count && left + column + j < y_count)
      result[(long long)(top + row + i) * y_count + left + column + j] = sums[i][j];
}
