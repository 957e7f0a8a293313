// The origin, scale and shift that z-normalise each stretch. See gpudtw/subsequence/scanning.py.
// A warp takes the `length` stretches that share an origin, and sums outwards from it in both directions.
#include "warp.cuh"

template <typename T> struct Sums {
  T plain = 0, squared = 0, absolute = 0;

  // Each lane adds one deviation, and gets the sums up to its own. The last lane's carry on.
  DEVICE Sums advance(T deviation) {
    const Sums own{scan(plain, deviation), scan(squared, deviation * deviation), scan(absolute, fabs(deviation))};
    plain = __shfl_sync(WARP, own.plain, 31), squared = __shfl_sync(WARP, own.squared, 31);
    absolute = __shfl_sync(WARP, own.absolute, 31);
    return own;
  }

  static DEVICE T scan(T before, T value) {
    UNROLL for (int distance = 1; distance < 32; distance *= 2) {
      const T other = __shfl_up_sync(WARP, value, distance);
      if (threadIdx.x % 32 >= distance) value += other;
    }
    return before + value;
  }
};

template <typename T>
__global__ void moments(const T* __restrict__ planes, int channels, int steps, int length, T* result) {
  const int count = steps - length + 1, groups = (count + length - 1) / length, lane = threadIdx.x % 32;
  const long long channel = warp_index() / groups;
  if (channel >= channels) return;
  const int first = warp_index() % groups * length, size = min(length, count - first);
  const T* samples = planes + channel * steps + first;
  T *origins = result + channel * 3 * count + first, *scales = origins + count, *shifts = scales + count;
  const T origin = samples[length - 1];

  Sums<T> sums;
  for (int end = length; end > 0; end -= 32) {
    const int k = end - 1 - lane;
    const Sums<T> own = sums.advance(k >= 0 ? samples[k] - origin : 0);
    if (0 <= k && k < size) origins[k] = own.absolute, scales[k] = own.squared, shifts[k] = own.plain;
  }
  __syncwarp();
  sums = {};
  for (int begin = 0; begin < size; begin += 32) {
    const int k = begin + lane;
    const Sums<T> own = sums.advance(k < size ? samples[length - 1 + k] - origin : 0);
    if (k >= size) continue;
    const T extent = origins[k] + own.absolute, mean = (shifts[k] + own.plain) / length;
    T scale = 1 / sqrt((scales[k] + own.squared) / length - mean * mean);
    if (!(1e-140 < extent && extent < 1e140)) scale = extent == 0 ? 0 : __int_as_float(0x7fffffff);
    origins[k] = origin, scales[k] = scale, shifts[k] = -mean * scale;
  }
}
