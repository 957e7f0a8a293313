// Copies (step, channel) values into a plane of `span` steps for each series and channel, so that
// adjacent lanes read adjacent memory. The last sample repeats to the end of its plane.
#include "soft_side.cuh"

template <typename T>
__global__ void soft_planes(const T* __restrict__ values, const Entry* __restrict__ entries, long long stride,
                            int length, int radius, int count, int channels, int span, T* __restrict__ planes) {
  const long long place = (long long)blockIdx.x * blockDim.x + threadIdx.x, series = place / span;
  if (series >= count) return;
  const int step = place % span;
  const Entry entry = SoftBatch{entries, stride, length, radius}[series];
  const T* sample = values + (entry.start + min(step, entry.length - 1)) * channels;
  for (int channel = 0; channel < channels; channel++)
    planes[(series * channels + channel) * span + step] = sample[channel];
}
