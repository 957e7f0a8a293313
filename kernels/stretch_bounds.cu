// Adds one pass of a lower bound to each stretch, until it is past the cutoff. See gpudtw/subsequence/scanning.py.
// A thread takes a stretch. Neighbours read adjacent samples, and tend to stop together.
#include "gap.cuh"

template <typename T, bool SECOND>
__global__ void stretch_bounds(const T* __restrict__ planes, int steps, const T* __restrict__ moments, int count,
                               const T* __restrict__ terms, const int* __restrict__ order, int term_count,
                               T cutoff, T* __restrict__ bounds) {
  const int start = blockIdx.x * blockDim.x + threadIdx.x;
  if (start >= count) return;
  T total = bounds[start], origin = 0, scale = 0, shift = 0;
  long long channel = -1;
  for (int number = 0; number < term_count && total <= cutoff; number++) {
    if (order[2 * number] != channel) {
      channel = order[2 * number];
      const T* own = moments + channel * 3 * count + start;
      origin = own[0], scale = own[count], shift = own[2LL * count];
      if (scale != scale) return;
    }
    const T* term = terms + number * (SECOND ? 4LL : 2LL);
    const T* sample = planes + channel * (SECOND ? 2 : 1) * steps + start + order[2 * number + 1];
    const T high = multiply_add(sample[0] - origin, scale, shift);
    const T low = SECOND ? multiply_add(-sample[steps] - origin, scale, shift) : high;
    total = add_gap<0>(low - term[0], -high - term[1], total);
    if (SECOND) total -= add_gap<0>(low - term[2], -high - term[3], T(0));
  }
  bounds[start] = total;
}
