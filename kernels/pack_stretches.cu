// Lays stretches of a recording out as in packed.cuh, z-normalised if asked. A warp takes one channel of one.
#include "packed.cuh"
#include "zscore.cuh"

template <typename T>
__global__ void pack_stretches(const T* __restrict__ planes, int channels, int steps,
                               const T* __restrict__ moments, int has_moments,
                               const long long* __restrict__ starts, int count, int length, int radius,
                               int normalize, T* __restrict__ samples, Entry* __restrict__ entries) {
  const int stretch = warp_index() / channels, lane = threadIdx.x % 32, span = round_up(length);
  if (stretch >= count) return;
  const long long channel = warp_index() % channels, start = (long long)warp_index() * (span + CHUNK);
  if (channel == 0 && lane == 0) entries[stretch] = {start, length, radius};
  T* plane = samples + start;
  if (lane < span - length) plane[lane] = padding<T>();
  if (lane < CHUNK) plane[span + lane] = padding<T>();

  const T* source = planes + channel * steps + starts[stretch];
  if (has_moments) {
    const long long stretches = steps - length + 1;
    const T* own = moments + channel * 3 * stretches + starts[stretch];
    const T origin = own[0], scale = own[stretches], shift = own[2 * stretches];
    for (int step = lane; step < length; step += 32)
      plane[span - length + step] = multiply_add(source[step] - origin, scale, shift);
    return;
  }
  const auto read = [&](long long step) { return double(source[step]); };
  const auto write = [&](long long step, double value) { plane[span - length + step] = value; };
  if (normalize) return zscores(length, read, write);
  for (int step = lane; step < length; step += 32) write(step, read(step));
}
