// The part of CUDA C++ that the kernels use, for a host compiler.
#pragma once
#include <math.h>

#include <cstring>
#include <type_traits>
#include <utility>

#include "scheduler.hpp"

#define __global__
#define __device__
#define __shared__ static
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)
#define UNCHECKED __attribute__((no_sanitize("thread")))

#define threadIdx host::index(host::THREAD)
#define blockIdx host::index(host::BLOCK)
#define blockDim host::index(host::BLOCK_SIZE)
#define gridDim host::index(host::GRID_SIZE)

template <typename T> __forceinline__ T min(T a, T b) { return b < a ? b : a; }
template <typename T> __forceinline__ T max(T a, T b) { return a < b ? b : a; }
// CUDA's pass over a NaN on either side.
template <> __forceinline__ float min(float a, float b) { return fminf(a, b); }
template <> __forceinline__ float max(float a, float b) { return fmaxf(a, b); }
template <> __forceinline__ double min(double a, double b) { return fmin(a, b); }
template <> __forceinline__ double max(double a, double b) { return fmax(a, b); }

__forceinline__ float __int_as_float(int bits) { return __builtin_bit_cast(float, bits); }
__forceinline__ int __float_as_int(float value) { return __builtin_bit_cast(int, value); }
__forceinline__ double __longlong_as_double(long long bits) { return __builtin_bit_cast(double, bits); }
__forceinline__ long long __double_as_longlong(double value) { return __builtin_bit_cast(long long, value); }
__forceinline__ int __popc(unsigned bits) { return __builtin_popcount(bits); }
__forceinline__ int __ffs(unsigned bits) { return __builtin_ffs(bits); }
__forceinline__ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return (uint64_t(high) << 32 | low) << (shift & 31) >> 32;
}
__forceinline__ double __dmul_rn(double a, double b) { return a * b; }
__forceinline__ double __fma_rn(double a, double b, double c) { return fma(a, b, c); }
__forceinline__ float __fmaf_rn(float a, float b, float c) {
  const float result = fmaf(a, b, c);
  return result == result ? result : __int_as_float(0x7fffffff);  // a GPU has one NaN, and it is positive
}

// Fibers switch only at warp calls and barriers, so these are atomic as they stand.
template <typename T> T atomicAdd(T* at, T value) { return std::exchange(*at, *at + value); }
__forceinline__ void __threadfence() {}
template <typename T> T atomicMin(T* at, T value) { return std::exchange(*at, min(*at, value)); }

namespace host {
inline int lane() { return threadIdx.x % 32; }

template <typename T> UNCHECKED T shuffle(int line, unsigned mask, T value, int source) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) >= 4);
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  const uint64_t* board = meet_warp(mask, bits, line);
  if (source < 0 || source > 31) return value;
  if (!(mask >> source & 1)) fail("the shuffle on line %d reads a lane outside its mask", line);
  memcpy(&value, board + source, sizeof value);
  return value;
}

UNCHECKED inline unsigned ballot(int line, unsigned mask, bool vote) {
  const uint64_t* board = meet_warp(mask, vote, line);
  unsigned votes = 0;
  for (int other = 0; other < 32; other++) votes |= (mask >> other & board[other] & 1) << other;
  return votes;
}

UNCHECKED inline bool any_in_block(int line, bool vote) {
  static bool votes[2];  // threads reach the next barrier's vote before all have read this one's
  static unsigned arrivals;
  const unsigned threads = blockDim.x, turn = arrivals / threads % 2;
  if (arrivals++ % threads == 0) votes[turn] = false;
  votes[turn] |= vote;
  meet_block(line);
  return votes[turn];
}

// A parameter as "i4", "f8*", or "r16*" for a pointer to 16-byte records.
template <typename P> UNCHECKED void describe(char*& text) {
  using T = std::remove_cv_t<std::remove_pointer_t<P>>;
  *text++ = std::is_floating_point_v<T> ? 'f' : std::is_same_v<T, bool> ? 'b'
            : std::is_signed_v<T> ? 'i' : std::is_unsigned_v<T> ? 'u' : 'r';
  if (sizeof(T) > 9) *text++ = '0' + sizeof(T) / 10;
  *text++ = '0' + sizeof(T) % 10;
  if (std::is_pointer_v<P>) *text++ = '*';
  *text++ = ' ';
}

template <typename... P> void describe(void (*)(P...), char* text) { (describe<P>(text), ...); }

template <typename... P, size_t... I>
UNCHECKED void unpack(void (*kernel)(P...), void** values, std::index_sequence<I...>) {
  kernel(*static_cast<P*>(values[I])...);
}

template <typename... P> void call(void (*kernel)(P...), void** values) {
  unpack(kernel, values, std::index_sequence_for<P...>());
}
}  // namespace host

#define __shfl_sync(mask, value, source) host::shuffle(__LINE__, mask, value, (source) & 31)
#define __shfl_up_sync(mask, value, delta) host::shuffle(__LINE__, mask, value, host::lane() - (delta))
#define __shfl_down_sync(mask, value, delta) host::shuffle(__LINE__, mask, value, host::lane() + (delta))
#define __shfl_xor_sync(mask, value, bits) host::shuffle(__LINE__, mask, value, host::lane() ^ (bits))
#define __ballot_sync(mask, vote) host::ballot(__LINE__, mask, vote)
#define __any_sync(mask, vote) (host::ballot(__LINE__, mask, vote) != 0)
#define __all_sync(mask, vote) (host::ballot(__LINE__, mask, vote) == (mask))
#define __syncwarp() host::meet_warp(0xffffffffu, 0, __LINE__)
#define __syncthreads() host::meet_block(__LINE__)
#define __syncthreads_or(vote) host::any_in_block(__LINE__, vote)
#define __log2f(x) log2f(x)
#define __fdividef(a, b) (float(a) / (b))
