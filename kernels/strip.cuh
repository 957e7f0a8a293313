// A wavefront over one strip of columns, held in registers.
//
// Each lane of a group owns COLUMNS adjacent columns and runs one step (ROWS rows) behind the lane
// to its left, so the busy tiles form an anti-diagonal and a step costs ROWS shuffles. The last
// lane leaves the strip's right edge in a ring buffer, where the next strip's first lane finds it.
#pragma once
#include "measure.cuh"

constexpr int ROWS = CHUNK;

// The rows that the strips of a warp's pairs must visit. The same in all its lanes.
struct Extent {
  int top, lowest, highest;           // of the union of the tables and of the bands
  int shared_lowest, shared_highest;  // of the diagonals that are in every band

  template <bool BANDED, typename T> static DEVICE Extent of(const Pair<T>& pair) {
    const int top = round_down(-warp_max(pair.x.length));
    if (!BANDED) return {top, 0, 0, 0, 0};
    return {top, warp_min(pair.lowest()), warp_max(pair.highest()), warp_max(pair.lowest()),
            warp_min(pair.highest())};
  }
};

template <typename T> struct Ring {
  T* rows;
  unsigned mask, stride;

  DEVICE Ring(T* rings, int number, int size, int stride = 1)
      : rows(opaque(rings + (long long)number * size * stride)), mask(size - 1), stride(stride) {}

  // One for each lane of a warp, laid out so that the lanes' accesses are adjacent.
  static DEVICE Ring interleaved(T* rings, int warp, int size) { return {rings + threadIdx.x % 32 * ROWS, warp, size, 32}; }

  DEVICE Run<T, ROWS>& operator[](int row) const { return *reinterpret_cast<Run<T, ROWS>*>(rows + (row & mask) * stride); }
};

// All that a lane carries from one step to the next.
template <typename T, int COLUMNS> struct Front {
  T above[COLUMNS], edge[ROWS], corner;
};

// A recorder picks each cell's best neighbour and sees its cost, and after a step the first lane's row. See move_recorders.cuh.
struct NoRecorder {
  template <int VARIANT, typename T> DEVICE T best(int, int, T diagonal, T up, T left, T penalty) {
    return cheapest<VARIANT>(diagonal, up, left, penalty);
  }
  template <typename T> DEVICE void cell(int, int, T) {}
  DEVICE void step(int) {}
};

// With SHARED_ROWS, each group is one lane, and all of a warp's have the same x.
template <typename T, int COLUMNS, bool MULTICHANNEL, bool BANDED, int VARIANT, bool SHARED_ROWS = false> struct Strip {
  const Pair<T>& pair;
  const Group& group;
  const Ring<T>& ring;
  int column;                // this lane's first
  int begin, end;            // rows of the first lane, which runs on until the last lane is done
  int free_begin, free_end;  // between these rows no lane needs to test the band
  int ring_end;              // the strip to the left stopped at this row
  bool hands_on;
  T y[COLUMNS];
  Run<T, ROWS> next_x, next_edge = {};  // loaded a step early, to hide the wait
  Front<T, COLUMNS> front;
  Features<T, ROWS, COLUMNS, MULTICHANNEL, VARIANT> features;
  static constexpr bool OWN_CELL = VARIANT & DEFINED;

  DEVICE Strip(const Pair<T>& pair, const Group& group, const Ring<T>& ring, const Extent& extent,
               int left, bool leftmost)
      : pair(pair), group(group), ring(ring), column(left + group.lane * COLUMNS) {
    const int right = left + group.size * COLUMNS, lag = (group.size - 1) * ROWS;
    begin = BANDED ? max(extent.top, round_down(left - extent.highest - 1)) : extent.top;
    end = (BANDED ? min(0, round_up(right - extent.lowest)) : 0) + lag;
    free_begin = round_up(right - extent.shared_highest) + lag;
    free_end = round_down(left - extent.shared_lowest);
    ring_end = BANDED ? min(0, round_up(left - extent.lowest)) : 0;
    if (leftmost || !group.first() || !group.whole()) ring_end = begin;
    hands_on = group.last() && right < 0;
    if (!MULTICHANNEL && !OWN_CELL) pair.y.template read<COLUMNS>(column, y);
  }

  DEVICE void start() {
    const int padded = -pair.y.length - column;  // how many of this lane's columns are padding
    UNROLL for (int c = 0; c < COLUMNS; c++) front.above[c] = c < padded ? T(0) : infinity<T>();
    UNROLL for (int r = 0; r < ROWS; r++) front.edge[r] = front.above[COLUMNS - 1];
    front.corner = padded >= 0 ? T(0) : infinity<T>();
  }

  // Channels are summed like a small matrix product, so their number costs no registers.
  DEVICE void sum_channels(int row, T (&cost)[ROWS][COLUMNS]) const {
    UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++) cost[r][c] = 0;
    Series<T> x_plane = pair.x, y_plane = pair.y;
    ROLLED for (int channel = 0; channel < pair.channels; channel++) {
      T xs[ROWS], ys[COLUMNS];
      x_plane.template read<ROWS>(row, xs), x_plane.next_channel();
      y_plane.template read<COLUMNS>(column, ys), y_plane.next_channel();
      UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++)
        cost[r][c] = add_cost<VARIANT>(xs[r] - ys[c], cost[r][c]);
    }
  }

  DEVICE void fetch(int first_lane_row) {
    if constexpr (OWN_CELL) {
      features.fetch(pair, first_lane_row - group.lane * ROWS, column);
      UNROLL for (int r = 0; r < ROWS; r++) next_x.at[r] = features.next_x[r][0];
    } else {
      pair.x.template read<ROWS>(first_lane_row - group.lane * ROWS, next_x.at);
    }
    if (first_lane_row < ring_end) next_edge = ring[first_lane_row];
  }

  template <bool MASKED, typename Recorder> DEVICE void step(int first_lane_row, Recorder& recorder) {
    const int row = first_lane_row - group.lane * ROWS;
    const Run<T, ROWS> x = next_x;
    Run<T, ROWS> lefts = next_edge;
    UNROLL for (int r = 0; r < ROWS; r++) {
      const T handed = SHARED_ROWS ? T(0) : __shfl_up_sync(WARP, front.edge[r], 1), gap = x.at[r] - padding<T>();
      if (!group.first()) lefts.at[r] = handed;
      if (group.first() && first_lane_row >= ring_end) lefts.at[r] = gap * gap;
    }
    if constexpr (OWN_CELL) features.advance(pair, row, column);
    fetch(first_lane_row + ROWS);
    T cost[ROWS][COLUMNS];
    if (MULTICHANNEL && !OWN_CELL) sum_channels(row, cost);

    Run<T, ROWS> rights;
    const unsigned offset = column - row - pair.lowest(), width = pair.highest() - pair.lowest();
    UNROLL for (int r = 0; r < ROWS; r++) {
      T left = lefts.at[r], diagonal = front.corner;
      front.corner = left;
      UNROLL for (int c = 0; c < COLUMNS; c++) {
        const T up = front.above[c];
        if constexpr (OWN_CELL) {
          left = features.cell(r, c, pair.parameter, diagonal, up, left, [&](T by_diagonal, T from_above, T from_left) {
            return recorder.template best<0>(r, c, by_diagonal, from_above, from_left, T(0));
          });
        } else {
          const T best = recorder.template best<VARIANT>(r, c, diagonal, up, left, pair.parameter);
          left = MULTICHANNEL ? point_cost<VARIANT>(cost[r][c]) + best : add_cost<VARIANT>(x.at[r] - y[c], best);
        }
        if (MASKED && offset + (c - r) > width) left = infinity<T>();
        recorder.cell(r, c, left);
        front.above[c] = left, diagonal = up;
      }
      rights.at[r] = front.edge[r] = left;
    }
    if (hands_on) ring[row] = rights;
    recorder.step(first_lane_row);
  }

  template <typename Recorder = NoRecorder> DEVICE void run(int row, int stop, Recorder recorder = {}) {
    if constexpr (OWN_CELL) features.start(pair, row - group.lane * ROWS, column);
    fetch(row);
    ROLLED while (row < stop) {
      const bool free = !BANDED || (free_begin <= row && row < free_end);
      const int until = !BANDED ? stop : min(stop, free ? free_end : row < free_begin ? free_begin : stop);
      if (free) {
        // More would outgrow the instruction cache, with float64 it adds moves, and it would take x out of uniform registers.
#pragma unroll (sizeof(T) == 4 && !MULTICHANNEL && !SHARED_ROWS ? 2 : 1)
        for (; row < until; row += ROWS) step<false>(row, recorder);
      } else {
        ROLLED for (; row < until; row += ROWS) step<true>(row, recorder);
      }
    }
  }

  // Every path crosses the strip's right edge, unless it starts further on. The lanes share the search.
  DEVICE T least_handed_on() const {
    T lowest = column + (group.size - group.lane) * COLUMNS <= -pair.y.length ? T(0) : infinity<T>();
    ROLLED for (int row = begin + group.lane * ROWS; row < end - (group.size - 1) * ROWS; row += group.size * ROWS) {
      const Run<T, ROWS> edge = ring[row];
      lowest = least(least(lowest, edge.at[0], edge.at[1]), edge.at[2], edge.at[3]);
    }
    return lowest;
  }

  // Runs `height` rows from `row`, with the front kept in `saved` between launches. True if the strip ends.
  template <typename Recorder = NoRecorder>
  DEVICE bool resume(long long row, int height, Front<T, COLUMNS>& saved, Recorder recorder = {}) {
    if (row + height <= begin || row >= end) return false;
    if (row <= begin) start();
    else front = saved;
    run(max(int(row), begin), min(int(row) + height, end), recorder);
    if (row + height < end) saved = front;
    return row + height >= end;
  }

  // Valid in the last lane, once the rightmost strip has ended.
  DEVICE T cost() const { return front.above[COLUMNS - 1]; }
};
