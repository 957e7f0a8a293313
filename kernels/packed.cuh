// The layout that the wavefront kernels read.
//
// Positions count back from the end: a series of n steps holds positions -n to -1, so every pair
// ends in cell (-1, -1) whatever its lengths. All other positions read as `padding`. Padding
// costs 0 against padding and more than any path against a sample, which draws the table's borders
// with no test in any inner loop.
#pragma once
#include "cell.cuh"

constexpr int CHUNK = 4;  // samples in the widest load

template <typename T> DEVICE T padding();
template <> DEVICE float padding<float>() { return 3.402823466e38f; }
template <> DEVICE double padding<double>() { return 1.7976931348623157e308; }

constexpr DEVICE int round_down(int position) { return position & -CHUNK; }
constexpr DEVICE int round_up(int position) { return round_down(position + CHUNK - 1); }

template <typename T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Run {
  T at[N];
};

// These keep a value in registers, where the compiler would work it out again at every use.
#ifdef __CUDA_ARCH__
template <typename T> DEVICE T* opaque(T* pointer) {
  asm("" : "+l"(pointer));
  __builtin_assume(__isGlobal(pointer));
  return pointer;
}
DEVICE float opaque(float value) { asm("" : "+f"(value)); return value; }
DEVICE double opaque(double value) { asm("" : "+d"(value)); return value; }
#else
template <typename T> DEVICE T opaque(T value) { return value; }
#endif

struct alignas(16) Entry {
  long long start;  // of the first plane
  int length;
  int radius;
};

// Each channel is a plane: padding up to a whole chunk, the samples, then one chunk of padding.
template <typename T> struct Series {
  const T* plane;
  int length, radius, span;

  DEVICE Series(const T* samples, Entry entry)
      : plane(opaque(samples + entry.start)), length(entry.length), radius(entry.radius),
        span(round_up(entry.length)) {}

  DEVICE void next_channel() { plane += span + CHUNK; }

  // `position` is a multiple of CHUNK. Out of range on either side, it lands on the last chunk.
  template <int N> DEVICE void read(int position, T* into) const {
    UNROLL for (int first = 0; first < N; first += CHUNK) {
      const unsigned index = min(unsigned(position + first + span), unsigned(span));
      const auto run = *reinterpret_cast<const Run<T, CHUNK>*>(plane + index);
      UNROLL for (int k = 0; k < CHUNK; k++) into[first + k] = run.at[k];
    }
  }
};
