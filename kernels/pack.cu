// Copies (step, channel) values into the planes of packed.cuh. blockIdx.y spreads a long series.
#include "packed.cuh"

template <typename T>
__global__ void pack(const T* __restrict__ values, const long long* __restrict__ starts,
                     const Entry* __restrict__ entries, int count, int channels, T* __restrict__ samples) {
  const long long series = (long long)blockIdx.x * (blockDim.x / 32) + threadIdx.x / 32;
  if (series >= count) return;
  const Entry entry = entries[series];
  const int span = round_up(entry.length);
  const T* source = values + starts[series] * channels;
  for (int index = blockIdx.y * 32 + threadIdx.x % 32; index < span + CHUNK; index += gridDim.y * 32) {
    const long long step = index - (span - entry.length);
    const bool real = 0 <= step && step < entry.length;
    for (long long channel = 0; channel < channels; channel++)
      samples[entry.start + channel * (span + CHUNK) + index] =
          real ? source[step * channels + channel] : padding<T>();
  }
}
