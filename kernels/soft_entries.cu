// Makes the entries of two padded batches from lengths that are on the card, so that the host need not wait for them.
//
// There are four tables of `count` entries: x and y against each other, then each against itself in a divergence.
// A pair with an impossible length gets none, so that no kernel works on it, and a value of NaN.
#include "packed.cuh"

// A side without lengths fills its steps. A radius is (length * times + plus) / over.
template <typename T>
__global__ void soft_entries(const long long* x_lengths, int has_x_lengths, int x_steps, const long long* y_lengths,
                             int has_y_lengths, int y_steps, long long times, long long plus, long long over, int count,
                             Entry* entries, T* values) {
  const long long pair = (long long)blockIdx.x * blockDim.x + threadIdx.x;
  if (pair >= count) return;
  long long n = has_x_lengths ? x_lengths[pair] : x_steps, m = has_y_lengths ? y_lengths[pair] : y_steps;
  if (n < 1 || n > x_steps || m < 1 || m > y_steps) n = m = 0, values[pair] = __int_as_float(0x7fffffff);
  const long long longer = max(n, m), radius = min(longer, (longer * times + plus) / over);
  const long long reach = radius + longer - min(n, m);
  entries[pair] = {pair * x_steps, int(n), int(radius)};
  entries[pair + count] = {pair * y_steps, int(m), int(radius)};
  entries[pair + 2LL * count] = {pair * x_steps, int(n), int(min(n, reach))};
  entries[pair + 3LL * count] = {pair * y_steps, int(m), int(min(m, reach))};
}
