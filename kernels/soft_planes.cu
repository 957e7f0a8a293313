// Copies (step, channel) values into a plane of `span` steps for each series and channel, so that
// adjacent lanes read adjacent memory. The last sample repeats to the end of its plane.
// The first layer of the grid takes x, and the second y.
#include "soft_side.cuh"

template <typename T>
__global__ void soft_planes(SIDE_PARAMETERS(x), int x_count, int x_span, T* x_planes, SIDE_PARAMETERS(y), int y_count,
                            int y_span, T* y_planes, int channels) {
  const bool second = blockIdx.y;
  const int span = second ? y_span : x_span;
  const long long place = (long long)blockIdx.x * blockDim.x + threadIdx.x, series = place / span;
  if (series >= (second ? y_count : x_count)) return;
  const int step = place % span;
  const Entry entry = second ? BATCH_OF(y)[series] : BATCH_OF(x)[series];
  const T* sample = (second ? y_samples : x_samples) + (entry.start + max(0, min(step, entry.length - 1))) * channels;
  T* const planes = second ? y_planes : x_planes;
  for (int channel = 0; channel < channels; channel++)
    planes[(series * channels + channel) * span + step] = sample[channel];
}
