// Lets the strips of one pair run in different blocks, each a few steps behind the one before it.
//
// Blocks take tickets as they start, and wait only for lower ones. Those are running or done, so none waits for ever.
#pragma once
#include "cell.cuh"

__shared__ int block_ticket;

struct Progress {
  static constexpr int DONE = 0x7fffffff, INTERVAL = 8;  // steps between marks, since each takes a fence
  volatile int *own, *before;
  int seen;

  // The counters start at 0: one for the tickets, then a rising mark for each. A pair's tickets are `count` apart.
  DEVICE int start(int* counters, int count) {
    if (threadIdx.x == 0) block_ticket = atomicAdd(counters, 1);
    __syncthreads();
    own = counters + 1 + block_ticket, before = own - count, seen = 0;
    return block_ticket;
  }

  DEVICE void publish(int mark) const {
    __threadfence();
    *own = mark;
  }

  // The edge that the strip before has left by the time of that mark. It must not come from this block's cache.
  template <typename Message> DEVICE Message read(const volatile Message* source, int mark) {
    if (seen < mark) {
      while ((seen = *before) < mark) {}
      __threadfence();
    }
    Message edge;
    UNROLL for (unsigned k = 0; k < sizeof edge.at / sizeof edge.base; k++) edge.at[k] = source->at[k];
    edge.base = source->base;
    return edge;
  }
};
