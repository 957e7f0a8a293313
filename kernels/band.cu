// A wavefront in band coordinates, so that the work is what the band holds.
//
// Each lane of a group owns WIDTH adjacent diagonals and keeps one cell of each. A step updates the
// even diagonals, which lie on one anti-diagonal, then the odd ones, in place: a cell's neighbours
// are the latest cells of its own diagonal and of the two beside it.
//
// The diagonal on either side of the band is a wall: its x is multiplied by infinity, which takes
// no extra instruction. WALLS has a bit for each of a lane's diagonals that may be one.
// WIDTH is even, and a multiple of 2 * CHUNK if a group has several lanes.
#include "pairs.cuh"

constexpr int CHECK_EVERY = 32;  // steps

template <typename T, int WIDTH, int STEPS, bool MULTICHANNEL, long long WALLS, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1) band(JOB_PARAMETERS, int group_size) {
  constexpr int REACH = round_up(WIDTH / 2), WINDOW = REACH + STEPS;
  const Job<T> job{JOB_ARGUMENTS};
  const Group group(WIDTH % (2 * CHUNK) ? 1 : group_size);
  const int number = warp_index() * group.per_warp + group.index;
  const Pair<T> pair = job.pair(number);

  // At time t, diagonal k of this lane is at row t - x_lag - k / 2, column t + y_lead + (k + 1) / 2.
  const int base = round_down(pair.lowest()), first = base + group.lane * WIDTH;
  const int y_lead = group.lane * WIDTH / 2, x_lag = base + y_lead;
  const int origin = pair.x.length - pair.y.length;
  const int begin = warp_min(round_down(-pair.y.length - (origin - base + 1) / 2));
  const int end = warp_max(base / 2);  // running past a table's end leaves its last cell as it is

  T cells[WIDTH], scale[WIDTH], x[WINDOW], y[WINDOW];
  UNROLL for (int k = 0; k < WIDTH; k++) {
    cells[k] = first + k == origin ? T(0) : infinity<T>();
    const bool inside = pair.lowest() <= first + k && first + k <= pair.highest();
    scale[k] = WALLS >> k & 1 ? opaque(inside ? T(1) : infinity<T>()) : T(1);
  }
  if (!MULTICHANNEL) {
    pair.x.template read<REACH>(begin - x_lag - REACH, x + STEPS);
    pair.y.template read<REACH>(begin + y_lead, y + STEPS);
  }
  const auto gap = [&](int s, int k, bool walled) {
    const T row = x[REACH + s - k / 2], column = y[s + (k + 1) / 2];
    return walled ? multiply_add(row, scale[k], -column) : row - column;
  };

  const auto advance = [&](int time) {
    T cost[STEPS][WIDTH] = {};
    if (MULTICHANNEL) {
      Series<T> x_plane = pair.x, y_plane = pair.y;
      ROLLED for (int channel = 0; channel < channels; channel++) {
        x_plane.template read<WINDOW>(time - x_lag - REACH, x), x_plane.next_channel();
        y_plane.template read<WINDOW>(time + y_lead, y), y_plane.next_channel();
        UNROLL for (int s = 0; s < STEPS; s++) UNROLL for (int k = 0; k < WIDTH; k++)
          cost[s][k] = add_cost<VARIANT>(gap(s, k, false), cost[s][k]);
      }
    } else {
      UNROLL for (int h = 0; h < REACH; h++) x[h] = x[h + STEPS], y[h] = y[h + STEPS];
      pair.x.template read<STEPS>(time - x_lag, x + REACH);
      pair.y.template read<STEPS>(time + y_lead + REACH, y + REACH);
    }

    UNROLL for (int s = 0; s < STEPS; s++) UNROLL for (int odd = 0; odd < 2; odd++) {
      T beyond = infinity<T>();
      if (WIDTH % (2 * CHUNK) == 0) {
        const T handed = odd ? __shfl_down_sync(WARP, cells[0], 1) : __shfl_up_sync(WARP, cells[WIDTH - 1], 1);
        if (!(odd ? group.last() : group.first())) beyond = handed;
      }
      UNROLL for (int k = odd; k < WIDTH; k += 2) {
        const T left = k > 0 ? cells[k - 1] : beyond, up = k + 1 < WIDTH ? cells[k + 1] : beyond;
        const T best = cheapest<VARIANT>(cells[k], left, up, parameter);
        cells[k] = MULTICHANNEL ? multiply_add(point_cost<VARIANT>(cost[s][k]), scale[k], best)
                                : add_cost<VARIANT>(gap(s, k, WALLS >> k & 1), best);
      }
    }
  };

  ROLLED for (int time = begin;;) {
    const int stop = abandons ? min(end, time + CHECK_EVERY) : end;
    ROLLED for (; time < stop; time += STEPS) advance(time);
    if (time >= end) break;
    T lowest = infinity<T>();  // every path crosses one of the two anti-diagonals in hand
    UNROLL for (int k = 0; k < WIDTH; k += 2) lowest = least(lowest, cells[k], cells[k + 1]);
    if (__all_sync(WARP, !group.whole() || lowest > job.cutoff(number))) {
      if (group.first() && group.whole()) job.write(number, infinity<T>());
      return;
    }
  }

  UNROLL for (int k = CHUNK; k < WIDTH; k += CHUNK)
    if (first + k == 0) cells[0] = cells[k];
  if (first <= 0 && 0 < first + WIDTH && group.whole()) job.write(number, cells[0]);
}
