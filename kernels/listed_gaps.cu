// The summed costs of the gaps of listed (row, column) pairs. A warp takes a pair, its lanes along time.
#include "gap.cuh"
#include "warp.cuh"

template <typename T, int VARIANT>
__global__ void listed_gaps(const T* __restrict__ xs, const T* __restrict__ ys, long long steps,
                            const int* __restrict__ pairs, int count, T* __restrict__ result) {
  const int number = warp_index();
  if (number >= count) return;
  const T *x = xs + pairs[2 * number] * 2 * steps, *y = ys + pairs[2 * number + 1] * 2 * steps;
  T sum = 0;
  for (long long k = threadIdx.x % 32; k < steps; k += 32)
    sum = add_gap<VARIANT>(-x[steps + k] - y[k], -x[k] - y[steps + k], sum);
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) result[number] = sum;
}
