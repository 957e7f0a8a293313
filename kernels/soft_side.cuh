// Where the soft-DTW kernels find a batch's series.
#pragma once
#include "packed.cuh"

// Series of one length at even strides need no table, which spares a launch its upload.
struct SoftBatch {
  const Entry* entries;
  long long stride;
  int length, radius;  // a length of 0 stands for "see the entries"

  DEVICE Entry operator[](int index) const { return length ? Entry{index * stride, length, radius} : entries[index]; }
};
