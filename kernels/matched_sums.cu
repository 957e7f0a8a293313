// For each step of each x, the weighted sums of the samples that its paths match, and of their number.
// A thread takes one step and every gridDim.y-th pair, in order: there are no atomics, so runs repeat.
#include "packed.cuh"
#include "warp.cuh"

template <typename T>
__global__ void matched_sums(const T* __restrict__ y_samples, const Entry* __restrict__ y_entries, int channels,
                             const int* __restrict__ first_pairs, const int* __restrict__ x_lengths, int x_count,
                             const int* __restrict__ crossings, int most_rows, const double* __restrict__ weights,
                             double* __restrict__ sums) {
  const long long index = (long long)blockIdx.x * BLOCK + threadIdx.x;
  const int owner = index / most_rows, row = index % most_rows;
  if (owner >= x_count) return;
  const int end = row < x_lengths[owner] ? first_pairs[owner + 1] : 0;
  sums += ((long long)blockIdx.y * x_count * most_rows + index) * (channels + 1);

  ROLLED for (int channel = 0; channel < channels; channel++) {
    double total = 0, count = 0;
    ROLLED for (int number = first_pairs[owner] + blockIdx.y; number < end; number += gridDim.y) {
      const Series<T> y(y_samples, y_entries[number]);
      const T* samples = y.plane + (long long)channel * (y.span + CHUNK) + (y.span - y.length);
      const int* at = crossings + (long long)number * (most_rows + 1) + row;
      const int first = (at[0] + 1) >> 1, last = at[1] >> 1;
      double run = samples[first];
#pragma unroll 4
      for (int column = first + 1; column <= last; column++) run += samples[column];
      total = multiply_add(weights[number], run, total);
      count = multiply_add(weights[number], double(last - first + 1), count);
    }
    sums[channel] = total, sums[channels] = count;
  }
}
