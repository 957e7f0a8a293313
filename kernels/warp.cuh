// Sums, extremes and numbering across a warp.
#pragma once
#include "cell.cuh"

constexpr unsigned WARP = 0xffffffffu;
constexpr int BLOCK = 128;  // threads, in every launch

template <typename T> DEVICE T warp_sum(T value) {
  UNROLL for (int distance = 16; distance; distance /= 2) value += __shfl_xor_sync(WARP, value, distance);
  return value;
}

template <typename T> DEVICE T warp_max(T value) {
  UNROLL for (int distance = 16; distance; distance /= 2)
    value = max(value, __shfl_xor_sync(WARP, value, distance));
  return value;
}

#if __CUDA_ARCH__ >= 800
DEVICE int warp_max(int value) { return __reduce_max_sync(WARP, value); }
#endif

DEVICE int warp_min(int value) { return -warp_max(-value); }

// The shuffle shows the compiler that a warp agrees, which spares later shuffles a divergence test.
DEVICE int warp_index() { return blockIdx.x * (BLOCK / 32) + __shfl_sync(WARP, threadIdx.x / 32, 0); }
