// Z-normalises (step, channel) values. A warp takes one channel of one series.
#include "zscore.cuh"

template <typename T>
__global__ void standardize(const T* __restrict__ values, const long long* __restrict__ starts,
                            const long long* __restrict__ lengths, int count, int channels,
                            T* __restrict__ result) {
  const int series = warp_index() / channels;
  if (series >= count) return;
  const long long first = starts[series] * channels + warp_index() % channels;
  zscores(
      lengths[series], [&](long long step) { return double(values[first + step * channels]); },
      [&](long long step, double score) { result[first + step * channels] = score; });
}
