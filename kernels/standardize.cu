// Z-normalises (step, channel) values. A warp takes one channel of one series, and sums in float64.
#include "warp.cuh"

template <typename T>
__global__ void standardize(const T* __restrict__ values, const long long* __restrict__ starts,
                            const long long* __restrict__ lengths, int count, int channels,
                            T* __restrict__ result) {
  const int series = warp_index() / channels, lane = threadIdx.x % 32;
  if (series >= count) return;
  const long long length = lengths[series], first = starts[series] * channels + warp_index() % channels;
  const auto at = [&](long long step) { return double(values[first + step * channels]); };

  double peak = 0, mean = 0, variance = 0;
  for (long long step = lane; step < length; step += 32) peak = max(peak, fabs(at(step)));
  // An exact scale keeps the squares in range, and a constant's deviations are exactly 0.
  int exponent;
  frexp(warp_max(peak), &exponent);
  const double scale = ldexp(1.0, min(-exponent, 1000)), origin = at(0) * scale;
  const auto shifted = [&](long long step) { return at(step) * scale - origin; };

  for (long long step = lane; step < length; step += 32) mean += shifted(step);
  mean = warp_sum(mean) / length;
  for (long long step = lane; step < length; step += 32) variance = add_square(shifted(step) - mean, variance);
  variance = warp_sum(variance);
  const double factor = variance > 0 ? sqrt(length / variance) : 0;
  for (long long step = lane; step < length; step += 32)
    result[first + step * channels] = (shifted(step) - mean) * factor;
}
