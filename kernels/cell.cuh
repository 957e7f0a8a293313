// One cell of the DTW table: the cost of two points plus the least of three neighbours.
#pragma once

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define DEVICE __device__ __forceinline__

template <typename T> DEVICE T infinity() { return __int_as_float(0x7f800000); }

// Non-negative floats and +inf order like their bit patterns, and Hopper takes the least of three
// integers in one instruction.
DEVICE float least(float a, float b, float c) {
  return __int_as_float(min(min(__float_as_int(a), __float_as_int(b)), __float_as_int(c)));
}

// fmin() on doubles expands to NaN fix-ups that more than double the cell.
DEVICE double least(double a, double b, double c) {
  const double ab = b < a ? b : a;
  return c < ab ? c : ab;
}

// Always fused, so that every kernel rounds alike and the launch plan cannot change a result.
DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
DEVICE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }
template <typename T> DEVICE T add_square(T gap, T sum) { return multiply_add(gap, gap, sum); }
