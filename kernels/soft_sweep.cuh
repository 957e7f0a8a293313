// The wavefront that both passes of soft-DTW ride, one forwards and one backwards.
//
// A training batch has too few pairs to give each only a warp, so up to a whole block shares one.
// A lane owns a stack of tiles, COLUMNS wide, and runs one tile behind its neighbour. Edges pass
// through shared memory, and from one strip of stacks to the next through a seam in global memory.
// The size of a group changes no bit of a result.
#pragma once
#include "pairs.cuh"
#include "soft_side.cuh"
#include "soft_tile.cuh"

// Both passes start with these parameters. A launch takes `count` pairs from number `first`,
// and of each the strips from `first_strip` up to `end_strip`, counted in the order of the pass.
#define SOFT_PARAMETERS                                                                                        \
  const T *__restrict__ x_samples, const Entry *x_entries, long long x_stride, int x_length, int x_radius,     \
      int x_span, const T *__restrict__ y_samples, const Entry *y_entries, long long y_stride, int y_length,   \
      int y_radius, int y_span, int channels, int pairing, int y_count, int pair_count, T *values, T sharpness, \
      T unit, int multiprocessors, int group_size, int seam_size, T *seams, int height, int stacks,            \
      T *borders, int first, int count, int first_strip, int end_strip
#define SOFT_ARGUMENTS                                                                                         \
  Job<T>{x_samples, x_entries, y_samples, y_entries, channels, 0, pairing, y_count, pair_count, {}, {}, values}, \
      SoftBatch{x_entries, x_stride, x_length, x_radius}, x_span, SoftBatch{y_entries, y_stride, y_length, y_radius},    \
      y_span, Softness<T>{sharpness, unit}, multiprocessors, group_size, seam_size, seams, height, stacks,     \
      borders, first, count

// With one channel, the caller's own values. With more, the planes of soft_planes.cu.
template <typename T, bool MULTICHANNEL> struct Samples {
  const T* first;
  int length, span;

  Samples() = default;
  DEVICE Samples(const T* samples, Entry entry, long long index, int channels, int span)
      : first(opaque(samples + (MULTICHANNEL ? index * channels * span : entry.start))), length(entry.length),
        span(span) {}

  template <int N> DEVICE void read(int channel, int step, T (&into)[N]) const {
    if (MULTICHANNEL) {
      const auto run = *reinterpret_cast<const Run<T, N>*>(first + (long long)channel * span + step);
      UNROLL for (int k = 0; k < N; k++) into[k] = run.at[k];
    } else {
      UNROLL for (int k = 0; k < N; k++) into[k] = first[min(unsigned(step + k), unsigned(length - 1))];
    }
  }
};

struct Span {
  int first, end;

  DEVICE bool holds(int level) const { return first <= level && level < end; }
};

// Cells go from lane to lane relative to a `base`, which keeps their differences precise.
template <typename T, int ROWS> struct Edge {
  T at[ROWS], base;
};

// One lane's view of its pair's table. A level is a row of tiles, and a stack is a column of them.
template <typename T, int ROWS, int COLUMNS, bool MULTICHANNEL, bool BANDED> struct SoftTable {
  static_assert(COLUMNS % ROWS == 0, "the left stack must reach the level above a stack's first");
  using Cells = Border<T, ROWS, COLUMNS>;
  using Message = Edge<T, ROWS>;

  Job<T> job;
  Softness<T> softness;
  Samples<T, MULTICHANNEL> x, y;
  int number, group_size, seat, lane, lowest, highest, stack_count, height, stacks;
  Message* seam;
  T* borders;

  int stack, slot_shift;
  Span levels;
  T xs[ROWS], next_xs[ROWS], ys[COLUMNS], costs[ROWS][COLUMNS];

  DEVICE SoftTable(Job<T> job, SoftBatch x_side, int x_span, SoftBatch y_side, int y_span, Softness<T> softness,
                   int multiprocessors, int group_size, int seam_size, T* seams, int height, int stacks,
                   T* all_borders, int first, int count)
      : job(job), softness(softness), group_size(group_size), height(height), stacks(stacks) {
    // Blocks that share a multiprocessor start on different schedulers, so each uses what the other leaves idle.
    seat = threadIdx.x ^ (blockIdx.x / multiprocessors % 2 * (BLOCK / 2)), lane = seat % group_size;
    const int per_block = BLOCK / group_size, group = seat / group_size, own = blockIdx.x * per_block + group;
    const long long place = min(own, count - 1);
    int row, column;
    job.locate(number = first + place, row, column);
    const Entry left = x_side[row], right = y_side[column];
    x = {job.x_samples, left, row, job.channels, x_span}, y = {job.y_samples, right, column, job.channels, y_span};
    const Band band(x.length, y.length, max(left.radius, right.radius));
    lowest = band.lowest, highest = band.highest;
    stack_count = group < per_block && own < count ? (y.length + COLUMNS - 1) / COLUMNS : 0;
    seam = reinterpret_cast<Message*>(opaque(seams + place * seam_size * (ROWS + 1)));
    borders = opaque(all_borders + place * height * stacks * Cells::SIZE);
  }

  // The levels at which a stack meets the band.
  DEVICE Span levels_of(int index) const {
    if (index < 0 || index >= stack_count) return {0, -1};
    const int bottom = min(x.length, (index + 1) * COLUMNS - lowest);
    return {max(0, index * COLUMNS - highest) / ROWS, (bottom + ROWS - 1) / ROWS};
  }

  // The row and column of the table's last cell within this lane's tile, if it is there.
  DEVICE int last_row(int level) const { return x.length - 1 - level * ROWS; }
  DEVICE int last_column() const { return y.length - 1 - stack * COLUMNS; }
  DEVICE bool is_last(int level) const { return last_row(level) < ROWS && last_column() < COLUMNS; }

  // Where a tile's border is kept, `stacks` apart. Slots go round with time, so lanes write side by side.
  DEVICE T* kept(int level) const {
    const int slot = level + slot_shift;
    return borders + (long long)(slot < height ? slot : slot - height) * Cells::SIZE * stacks + stack;
  }

  DEVICE void prefetch(int level) {
    if (!MULTICHANNEL) x.read(0, level * ROWS, next_xs);
  }

  // Get ready to fill the tile at `level`, which must have been prefetched.
  DEVICE void load(int level, int next_level) {
    if (!MULTICHANNEL) {
      UNROLL for (int r = 0; r < ROWS; r++) xs[r] = next_xs[r];
      return prefetch(next_level);
    }
    UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++) costs[r][c] = 0;
    each_channel(level, [&](int) {
      UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++)
        costs[r][c] = add_square(xs[r] - ys[c], costs[r][c]);
    });
  }

  // Calls use(channel) with that channel's samples in `xs` and `ys`.
  template <typename Use> DEVICE void each_channel(int level, Use use) {
    if (!MULTICHANNEL) return use(0);
#pragma unroll 2
    for (int channel = 0; channel < job.channels; channel++) {
      x.read(channel, level * ROWS, xs), y.read(channel, stack * COLUMNS, ys);
      use(channel);
    }
  }

  template <typename Visit> DEVICE void fill(int level, const Cells& border, Visit visit) const {
    const unsigned offset = stack * COLUMNS - level * ROWS - lowest, width = highest - lowest;
    const auto add_cost = [&](int r, int c, T best) {
      const T cost = MULTICHANNEL ? costs[r][c] + best : add_square(xs[r] - ys[c], best);
      return BANDED && offset + (c - r) > width ? wall<T>() : cost;
    };
    fill_tile(softness, border, add_cost, visit);
  }

  // For each of this lane's stacks: start(), then step(level, edge, received) from one end to the other,
  // then finish(). The level above the stack is included, for the corner. A step replaces the
  // neighbour's edge, which is valid only if `received`, with its own.
  template <bool BACKWARDS, typename Start, typename Step, typename Finish>
  DEVICE void sweep(int first_strip, int end_strip, Start start, Step step, Finish finish) {
    __shared__ Message board[2][BLOCK];
    constexpr int AHEAD = BACKWARDS ? -1 : 1;
    const int strips = (stack_count + group_size - 1) / group_size;
    const bool leads = lane == (BACKWARDS ? group_size - 1 : 0), trails = lane == (BACKWARDS ? 0 : group_size - 1);
    const int inbox = leads ? seat + AHEAD * (group_size - 1) : seat - AHEAD;  // the trailing lane's place is free
    board[0][seat] = board[1][seat] = {};

    ROLLED for (int done = first_strip; __syncthreads_or(done < min(strips, end_strip)); done++) {
      const int leftmost = (BACKWARDS ? strips - 1 - done : done) * group_size;
      const int rightmost = min(leftmost + group_size, stack_count) - 1;
      const int begin = levels_of(leftmost).first - 1, end = levels_of(rightmost).end + rightmost - leftmost;
      const int steps = done < strips ? end - begin : 0;
      stack = leftmost + lane, levels = levels_of(stack);
      const Span visited{levels.first - 1, levels.end};
      Span sent = levels_of(stack - AHEAD);
      if (BACKWARDS) sent.first = max(0, sent.first - 1);
      const bool working = levels.first < levels.end;
      const bool hands_on = trails && 0 <= stack + AHEAD && stack + AHEAD < stack_count;
      if (working) {
        slot_shift = (levels.first + lane) % height - levels.first;
        if (!MULTICHANNEL) y.read(0, stack * COLUMNS, ys);
        prefetch(BACKWARDS ? levels.end - 1 : levels.first);
        start();
      }

      int level = (BACKWARDS ? end - 1 : begin) - lane;
      if (working && leads && sent.holds(level)) board[1][inbox] = seam[level];
      ROLLED for (int time = 0; __syncthreads_or(time < steps); time++, level += AHEAD) {
        if (!working || !visited.holds(level)) continue;
        const bool fetches = leads && sent.holds(level + AHEAD);
        Message edge = board[~time & 1][inbox], from_seam;
        if (fetches) from_seam = seam[level + AHEAD];  // a step early, to hide the wait
        step(level, edge, sent.holds(level));
        if (fetches) board[time & 1][inbox] = from_seam;
        if (!trails) board[time & 1][seat] = edge;
        if (hands_on && level >= 0) seam[level] = edge;
      }
      if (working) finish();
    }
  }
};
