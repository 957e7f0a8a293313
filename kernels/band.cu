// A wavefront in band coordinates, so that the work is what the band holds.
//
// Each lane of a group owns WIDTH adjacent diagonals and keeps one cell of each. A step updates the
// even diagonals, which lie on one anti-diagonal, then the odd ones, in place: a cell's neighbours
// are the latest cells of its own diagonal and of the two beside it.
#include "pairs.cuh"

template <typename T, int WIDTH, int STEPS, bool MULTICHANNEL, int MODE>
__global__ void __launch_bounds__(BLOCK) band(JOB_PARAMETERS, int group_size) {
  constexpr int HALF = WIDTH / 2, WINDOW = HALF + STEPS;
  const Job<T> job{JOB_ARGUMENTS};
  const Group group(group_size);
  const int number = warp_index() * group.per_warp + group.index;
  const Pair<T> pair = job.pair(number);

  // At time t, diagonal k of this lane is at row t - x_lag - k / 2, column t + y_lead + (k + 1) / 2.
  const int base = round_down(pair.lowest()), first = base + group.lane * WIDTH;
  const int y_lead = group.lane * HALF, x_lag = base + y_lead;
  const int origin = pair.x.length - pair.y.length;
  const int begin = warp_min(round_down(-pair.y.length - (origin - base + 1) / 2));
  const int end = warp_max(base / 2);

  T cells[WIDTH], x[WINDOW], y[WINDOW], scale[WIDTH];
  UNROLL for (int k = 0; k < WIDTH; k++) cells[k] = first + k == origin ? T(0) : infinity<T>();
  const unsigned offset = first - pair.lowest(), width = pair.highest() - pair.lowest();
  unsigned long long inside = 0;
  UNROLL for (int k = 0; k < WIDTH; k++) {
    scale[k] = offset + k <= width ? T(1) : infinity<T>();
#ifdef __CUDA_ARCH__
    if (MODE == 1) { if constexpr (sizeof(T)==4) asm volatile("" : "+f"(scale[k])); else asm volatile("" : "+d"(scale[k])); }
#endif
    inside |= (unsigned long long)(offset + k <= width) << k;
  }
  if (!MULTICHANNEL) {
    pair.x.template read<HALF>(begin - x_lag - HALF, x + STEPS);
    pair.y.template read<HALF>(begin + y_lead, y + STEPS);
  }

  ROLLED for (int time = begin; time < end; time += STEPS) {
    T cost[STEPS][WIDTH];
    if (MULTICHANNEL) {
      UNROLL for (int s = 0; s < STEPS; s++) UNROLL for (int k = 0; k < WIDTH; k++) cost[s][k] = 0;
      Series<T> x_plane = pair.x, y_plane = pair.y;
      ROLLED for (int channel = 0; channel < channels; channel++) {
        x_plane.template read<WINDOW>(time - x_lag - HALF, x), x_plane.next_channel();
        y_plane.template read<WINDOW>(time + y_lead, y), y_plane.next_channel();
        UNROLL for (int s = 0; s < STEPS; s++) UNROLL for (int k = 0; k < WIDTH; k++)
          cost[s][k] = add_square(x[HALF + s - k / 2] - y[s + (k + 1) / 2], cost[s][k]);
      }
    } else {
      UNROLL for (int h = 0; h < HALF; h++) x[h] = x[h + STEPS], y[h] = y[h + STEPS];
      pair.x.template read<STEPS>(time - x_lag, x + HALF);
      pair.y.template read<STEPS>(time + y_lead + HALF, y + HALF);
    }

    UNROLL for (int s = 0; s < STEPS; s++) UNROLL for (int odd = 0; odd < 2; odd++) {
      T beyond = odd ? __shfl_down_sync(WARP, cells[0], 1) : __shfl_up_sync(WARP, cells[WIDTH - 1], 1);
      if (odd ? group.last() : group.first()) beyond = infinity<T>();
      unsigned lo = inside, hi = inside >> 32;
      if (MODE == 2) asm volatile("" : "+r"(lo), "+r"(hi));
      UNROLL for (int k = odd; k < WIDTH; k += 2) {
        const T best = least(cells[k], k > 0 ? cells[k - 1] : beyond, k + 1 < WIDTH ? cells[k + 1] : beyond);
        const T gap = MODE == 1 ? multiply_add(x[HALF + s - k / 2], scale[k], -y[s + (k + 1) / 2]) : x[HALF + s - k / 2] - y[s + (k + 1) / 2];
        const T cell = MULTICHANNEL ? cost[s][k] + best : add_square(gap, best);
        if (MODE == 0) { if (offset + k <= width) cells[k] = cell; }
        if (MODE == 1) cells[k] = cell;
        if (MODE == 2) { if ((k < 32 ? lo >> k : hi >> (k - 32)) & 1) cells[k] = cell; }
        if (MODE == 3) { if ((k != 5 && k != 2) || offset + k <= width) cells[k] = cell; }
      }
    }
  }

  UNROLL for (int k = 0; k < WIDTH; k += CHUNK)
    if (first + k == 0) cells[0] = cells[k];
  if (first <= 0 && 0 < first + WIDTH && group.whole()) job.write(number, cells[0]);
}
