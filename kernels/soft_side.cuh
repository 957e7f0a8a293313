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

// The parameters of a side called x or y, and the batch that they make.
#define SIDE_PARAMETERS(side) \
  const T *__restrict__ side##_samples, const Entry *side##_entries, long long side##_stride, int side##_length, int side##_radius
#define BATCH_OF(side) SoftBatch{side##_entries, side##_stride, side##_length, side##_radius}
