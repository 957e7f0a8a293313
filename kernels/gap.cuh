// The gap between two intervals, each given as its high end and its negated low end.
// See gpudtw/_pruning/intervals.py.
#pragma once
#include "cell.cuh"

// How far each interval lies above the other: at most one is positive.
// Positive floats order like their bit patterns, and negative ones come below 0.
template <int VARIANT> DEVICE float add_gap(float above, float below, float sum) {
  return add_cost<VARIANT>(__int_as_float(max(max(__float_as_int(above), __float_as_int(below)), 0)), sum);
}

// The upper word tells without a comparison of doubles, which is slow on many cards.
template <int VARIANT> DEVICE double add_gap(double above, double below, double sum) {
  const double gap = int(__double_as_longlong(above) >> 32) > 0 ? above : below;
  return int(__double_as_longlong(gap) >> 32) > 0 ? add_cost<VARIANT>(gap, sum) : sum;
}
