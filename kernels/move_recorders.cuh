// What a strip leaves behind for warping paths: each cell's move, or its cost.
#pragma once
#include "strip.cuh"

// Every path kernel starts with these parameters. Pair p is x[owners[p]] with y[p].
#define OWNED_PARAMETERS                                                                      \
  const T *__restrict__ x_samples, const Entry *__restrict__ x_entries,                       \
      const int *__restrict__ owners, const T *__restrict__ y_samples,                        \
      const Entry *__restrict__ y_entries, int channels, T parameter, int pair_count,         \
      T *__restrict__ costs
#define OWNED_PAIR(number) \
  Pair<T> { {x_samples, x_entries[owners[number]]}, {y_samples, y_entries[number]}, channels, parameter }

// A lane's cells of one step, two bits each and a word a row. The last column has the lowest bits.
// A cell's high bit says that the diagonal is not the best, and its low bit that left beats up.
template <int COLUMNS> struct Moves { using Word = unsigned; };
template <> struct Moves<8> { using Word = unsigned short; };
template <> struct Moves<4> { using Word = unsigned char; };
template <int COLUMNS> using MoveTile = Run<typename Moves<COLUMNS>::Word, ROWS>;

// Tiles lie as [pair][strip][step][lane], so a group's stores coalesce. Steps count from this row.
template <typename T> DEVICE int top_row(const Pair<T>& pair, int left) {
  return round_down(max(-pair.x.length, left - pair.highest() - 1));
}

// Two instructions a bit. A difference keeps its sign even when it is flushed to zero.
DEVICE unsigned append_less(unsigned bits, float a, float b) { return __funnelshift_l(__float_as_int(a - b), bits, 1); }

// Left to itself, the compiler holds a step's cells in registers and works the bits out at the store.
DEVICE void settle(unsigned& bits) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(bits));
#endif
}

// The lesser of two, or `a` on a tie. If it is `b`, `flag` is set in `bits`.
DEVICE double lesser(double a, double b, unsigned& bits, unsigned flag) {
#ifdef __CUDA_ARCH__
  asm("{.reg .pred p; setp.lt.f64 p, %2, %0; selp.f64 %0, %2, %0, p; @p or.b32 %1, %1, %3;}"
      : "+d"(a), "+r"(bits) : "d"(b), "r"(flag));
  return a;
#else
  return b < a ? (bits |= flag, b) : a;
#endif
}

template <int COLUMNS> struct MoveRecorder {
  MoveTile<COLUMNS>* tiles;  // this lane's first
  int top;
  unsigned steps, lanes;  // no steps: nothing is kept
  unsigned words[ROWS];

  template <int VARIANT> DEVICE float best(int r, int c, float diagonal, float up, float left, float penalty) {
    // Unlike `cheapest`, this keeps no penalised copy of a cell, for which there are no registers here.
    const float aside = least(up, left, left) + penalty;
    const float lowest = VARIANT & PENALISED ? least(diagonal, aside, aside) : least(diagonal, up, left);
    words[r] = append_less(append_less(c ? words[r] : 0, lowest, diagonal), left, up);
    return lowest;
  }

  template <int VARIANT> DEVICE double best(int r, int c, double diagonal, double up, double left, double penalty) {
    const unsigned low_bit = 1u << 2 * (COLUMNS - 1 - c);
    if (c == 0) words[r] = 0;
    const double aside = lesser(up, left, words[r], low_bit);
    return lesser(diagonal, VARIANT & PENALISED ? aside + penalty : aside, words[r], 2 * low_bit);
  }

  template <typename T> DEVICE void cell(int, int, T) {}

  DEVICE void step(int first_lane_row) {
    const unsigned index = unsigned(first_lane_row - top) / ROWS;
    MoveTile<COLUMNS> tile;
    UNROLL for (int r = 0; r < ROWS; r++) settle(words[r]), tile.at[r] = words[r];
    if (index < steps) tiles[(unsigned long long)index * lanes] = tile;
  }
};

template <typename T, int COLUMNS> struct TableRecorder {
  T* table;
  int rows, columns, lag, column;  // of the table; then this lane's lag and first column, from the start
  T values[ROWS][COLUMNS];

  template <int VARIANT> DEVICE T best(int, int, T diagonal, T up, T left, T penalty) {
    return cheapest<VARIANT>(diagonal, up, left, penalty);
  }
  DEVICE void cell(int r, int c, T value) { values[r][c] = value; }

  DEVICE void step(int first_lane_row) {
    UNROLL for (int r = 0; r < ROWS; r++) {
      const int row = first_lane_row - lag + r + rows;
      if (row < 0 || row >= rows) continue;
      UNROLL for (int c = 0; c < COLUMNS; c++)
        if (column + c >= 0) table[(long long)row * columns + column + c] = values[r][c];
    }
  }
};

// A panel is `strip_count` strips from column `panel_left`, run as in relay.cu from row `first_row`.
#define PANEL_PARAMETERS int panel_left, int strip_count, int first_row, int launch, int height, T *rings, int ring_size, T *fronts

template <typename T, int COLUMNS, bool MULTICHANNEL, int VARIANT, typename MakeRecorder>
DEVICE void relay_panel(OWNED_PARAMETERS, PANEL_PARAMETERS, MakeRecorder make_recorder) {
  constexpr int WIDTH = 32 * COLUMNS;
  const Group group(32);
  const int warp = warp_index(), number = warp / strip_count, index = warp % strip_count;
  if (number >= pair_count) return;
  const Pair<T> pair = OWNED_PAIR(number);
  const int left = panel_left + index * WIDTH;
  if (left + WIDTH <= -pair.y.length) return;

  const Ring<T> ring(rings, number, ring_size);
  const Extent extent = Extent::of<true>(pair);
  Strip<T, COLUMNS, MULTICHANNEL, true, VARIANT> strip(pair, group, ring, extent, left, left <= -pair.y.length);
  const long long row = first_row + (long long)launch * height - (long long)index * (height + 32 * ROWS);
  auto& saved = reinterpret_cast<Front<T, COLUMNS>*>(fronts)[(long long)warp * 32 + group.lane];
  if (strip.resume(row, height, saved, make_recorder(pair, warp, left, group.lane)) && left + WIDTH == 0 && group.last())
    costs[number] = strip.cost();
}
#define PANEL_ARGUMENTS                                                                             \
  x_samples, x_entries, owners, y_samples, y_entries, channels, parameter, pair_count, costs,       \
      panel_left, strip_count, first_row, launch, height, rings, ring_size, fronts
