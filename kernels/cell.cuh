// One cell of the DTW table: the cost of two points plus the least of three neighbours.
#pragma once

#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define DEVICE __device__ __forceinline__

template <typename T> DEVICE T infinity() { return __int_as_float(0x7f800000); }

// Only `a` must be a number: a NaN in `b` or `c` is passed over.
// Non-negative floats, +inf and NaN order like their bit patterns, and Hopper takes the least of
// three integers in one instruction.
DEVICE float least(float a, float b, float c) {
  return __int_as_float(min(min(__float_as_int(b), __float_as_int(c)), __float_as_int(a)));
}

DEVICE double least(double a, double b, double c) {
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000  // cards with fast float64
  // A cell's time goes on reading registers, and a select reads both its candidates. These branches
  // compile to predicated moves, which read one.
  const auto lower = [&](double other) {
    asm("{.reg .pred p; setp.lt.f64 p, %1, %0; @!p bra KEEP; mov.f64 %0, %1; KEEP: }" : "+d"(a) : "d"(other));
  };
  lower(b), lower(c);
  return a;
#else
  // Here a comparison of doubles takes as long as a sum, and that is 32 or 64 times as long as one of integers.
  const auto bits = [](double value) { return (unsigned long long)__double_as_longlong(value); };
  return __longlong_as_double(min(min(bits(b), bits(c)), bits(a)));
#endif
}

// Always fused, so that every kernel rounds alike and the launch plan cannot change a result.
DEVICE float multiply_add(float a, float b, float c) { return __fmaf_rn(a, b, c); }
DEVICE double multiply_add(double a, double b, double c) { return __fma_rn(a, b, c); }
template <typename T> DEVICE T add_square(T gap, T sum) { return multiply_add(gap, gap, sum); }
DEVICE float magnitude(float gap) { return fabsf(gap); }
DEVICE double magnitude(double gap) { return fabs(gap); }
DEVICE float root(float sum) { return sqrtf(sum); }
DEVICE double root(double sum) { return sqrt(sum); }

// The variants of the cell, as bits. backends/cuda/source.py has the same numbers.
// With ROOTED, a point cost is the root of its sum over channels. With DEFINED, the cell is that of measure.cuh.
constexpr int ABSOLUTE = 1, PENALISED = 2, ROOTED = 4, DEFINED = 8;

template <int VARIANT, typename T> DEVICE T add_cost(T gap, T sum) {
  return VARIANT & ABSOLUTE ? magnitude(gap) + sum : add_square(gap, sum);
}

template <int VARIANT, typename T> DEVICE T point_cost(T sum) { return VARIANT & ROOTED ? root(sum) : sum; }

// A cell is the `up` of one neighbour and the `left` of another, and the compiler adds its penalty once for both.
template <int VARIANT, typename T> DEVICE T cheapest(T diagonal, T up, T left, T penalty) {
  return VARIANT & PENALISED ? least(diagonal, up + penalty, left + penalty) : least(diagonal, up, left);
}
