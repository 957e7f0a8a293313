// The z-scores of one channel of one series. A warp shares the work, and sums in float64.
#pragma once
#include "warp.cuh"

// Calls write(step, score) for each step, where read(step) gives the sample.
template <typename Read, typename Write> DEVICE void zscores(long long length, Read read, Write write) {
  const int lane = threadIdx.x % 32;
  double peak = 0, mean = 0, variance = 0;
  for (long long step = lane; step < length; step += 32) peak = max(peak, fabs(read(step)));
  // An exact scale keeps the squares in range, and a constant's deviations are exactly 0.
  int exponent;
  frexp(warp_max(peak), &exponent);
  const double scale = ldexp(1.0, min(-exponent, 1000)), origin = read(0) * scale;
  const auto shifted = [&](long long step) { return multiply_add(read(step), scale, -origin); };

  for (long long step = lane; step < length; step += 32) mean += shifted(step);
  mean = warp_sum(mean) / length;
  for (long long step = lane; step < length; step += 32) variance = add_square(shifted(step) - mean, variance);
  variance = warp_sum(variance);
  const double factor = variance > 0 ? sqrt(length / variance) : 0;
  for (long long step = lane; step < length; step += 32) write(step, (shifted(step) - mean) * factor);
}
