// The largest value within `reach` steps, by van Herk's method. A thread takes one window's width
// of results: each of their windows is a suffix of one stretch and a prefix of the next.
#include "cell.cuh"

template <typename T>
__global__ void sliding_max(const T* __restrict__ values, long long rows, int steps, int reach, T* __restrict__ result) {
  const int width = 2 * reach + 1, stretches = (steps + width - 1) / width;
  const long long thread = (long long)blockIdx.x * blockDim.x + threadIdx.x, row = thread / stretches;
  if (row >= rows) return;
  const T* in = values + row * steps;
  T* out = result + row * steps;
  const int begin = thread % stretches * width, end = min(steps, begin + width);

  T running = -infinity<T>();
  for (int k = min(steps - 1, begin + reach); k > end - 1 - reach && k >= 0; k--) running = max(running, in[k]);
  for (int step = end - 1; step >= begin; step--) {
    if (step >= reach) running = max(running, in[step - reach]);
    out[step] = running;
  }
  running = -infinity<T>();
  for (int step = begin + 1; step < end; step++) {
    if (step + reach < steps) running = max(running, in[step + reach]);
    out[step] = max(out[step], running);
  }
}
