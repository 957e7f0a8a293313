// The wavefront that both passes of soft-DTW ride, one forwards and one backwards.
//
// A training batch has too few pairs to give each only a warp, so up to a whole block shares one.
// A lane owns a stack of tiles, COLUMNS wide, and runs one tile behind its neighbour. Edges pass
// through shared memory, and from one strip of stacks to the next through a seam in global memory.
// Where pairs are few and long, they are SPREAD: each strip has a block, which follows the one before it.
// Neither that nor the size of a group changes a bit of a result.
#pragma once
#include "pairs.cuh"
#include "soft_progress.cuh"
#include "soft_side.cuh"
#include "soft_tile.cuh"

// Both passes start with these parameters. A launch takes `count` pairs from number `first`,
// and of each the strips from `first_strip` up to `end_strip`, counted in the order of the pass.
#define SOFT_PARAMETERS                                                                                          \
  SIDE_PARAMETERS(x), int x_span, SIDE_PARAMETERS(y), int y_span, int channels, int pairing, int y_count,        \
      int pair_count, T *values, T sharpness, T unit, int multiprocessors, int group_size, int seam_size,        \
      int height, int stacks, T *seams, T *borders, int *progress, int first, int count, int first_strip, int end_strip
#define SOFT_ARGUMENTS                                                                                           \
  Job<T>{x_samples, x_entries, y_samples, y_entries, channels, 0, pairing, y_count, pair_count, {}, {}, values}, \
      BATCH_OF(x), x_span, BATCH_OF(y), y_span, Softness<T>{sharpness, unit}, multiprocessors, group_size,       \
      seam_size, seams, height, stacks, borders, progress, first, count, first_strip, end_strip

// Where point costs come from. With TABLES, x's samples are a table of x_span by y_span costs for each pair.
enum Source { ONE_CHANNEL, PLANES, TABLES };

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
template <typename T, int ROWS, int COLUMNS, int SOURCE, bool BANDED, bool SPREAD> struct SoftTable {
  static constexpr bool MULTICHANNEL = SOURCE == PLANES;
  static_assert(COLUMNS % ROWS == 0, "the left stack must reach the level above a stack's first");
  using Cells = Border<T, ROWS, COLUMNS>;
  using Message = Edge<T, ROWS>;

  Job<T> job;
  Softness<T> softness;
  Samples<T, MULTICHANNEL> x, y;
  int number, group_size, seat, lane, lowest, highest, stack_count, height, stacks, first_strip, end_strip;
  bool has_pair;
  Message* seam;
  Progress progress;
  const T* table;
  T* borders;

  int stack, slot_shift;
  Span levels;
  T xs[ROWS], next_xs[ROWS], ys[COLUMNS], costs[ROWS][COLUMNS], next_costs[ROWS][COLUMNS];

  DEVICE SoftTable(Job<T> job, SoftBatch x_side, int x_span, SoftBatch y_side, int y_span, Softness<T> softness,
                   int multiprocessors, int group_size, int seam_size, T* seams, int height, int stacks,
                   T* all_borders, int* counters, int first, int count, int from_strip, int to_strip)
      : job(job), softness(softness), group_size(group_size), height(height), stacks(stacks), first_strip(from_strip),
        end_strip(to_strip) {
    // Blocks that share a multiprocessor start on different schedulers, so each uses what the other leaves idle.
    seat = threadIdx.x ^ (blockIdx.x / multiprocessors % 2 * (BLOCK / 2)), lane = seat % group_size;
    const int per_block = BLOCK / group_size, group = seat / group_size;
    int own = blockIdx.x * per_block + group;
    if (SPREAD) {
      const int ticket = progress.start(counters, count);
      own = ticket % count, first_strip = ticket / count, end_strip = first_strip + 1;
    }
    const long long place = min(own, count - 1);
    int row, column;
    job.locate(number = first + place, row, column);
    const Entry left = x_side[row], right = y_side[column];
    x = {job.x_samples, left, row, job.channels, x_span}, y = {job.y_samples, right, column, job.channels, y_span};
    const Band band(x.length, y.length, max(left.radius, right.radius));
    lowest = band.lowest, highest = band.highest;
    has_pair = group < per_block && own < count, stack_count = has_pair ? (y.length + COLUMNS - 1) / COLUMNS : 0;
    if (SOURCE == TABLES) table = opaque(job.x_samples + (long long)number * x_span * y_span);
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
    if (SOURCE == ONE_CHANNEL) x.read(0, level * ROWS, next_xs);
    if (SOURCE != TABLES || !levels.holds(level)) return;
    const T* line = table + (long long)level * ROWS * y.span + stack * COLUMNS;
    const bool inside = last_row(level) >= ROWS - 1 && last_column() >= COLUMNS - 1;
    if (inside && reinterpret_cast<unsigned long long>(line) % 16 == 0 && y.span * sizeof(T) % 16 == 0) {
      UNROLL for (int r = 0; r < ROWS; r++, line += y.span) {
        const auto run = *reinterpret_cast<const Run<T, COLUMNS>*>(line);
        UNROLL for (int c = 0; c < COLUMNS; c++) next_costs[r][c] = run.at[c];
      }
      return;
    }
    UNROLL for (int r = 0; r < ROWS; r++, line += y.span) UNROLL for (int c = 0; c < COLUMNS; c++)
      next_costs[r][c] = r <= last_row(level) && c <= last_column() ? line[c] : T(0);
  }

  // Get ready to fill the tile at `level`, which must have been prefetched.
  DEVICE void load(int level, int next_level) {
    if (!MULTICHANNEL) {
      UNROLL for (int r = 0; r < ROWS; r++) {
        if (SOURCE == ONE_CHANNEL) xs[r] = next_xs[r];
        UNROLL for (int c = 0; SOURCE == TABLES && c < COLUMNS; c++) costs[r][c] = next_costs[r][c];
      }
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
    if (SOURCE == TABLES) return;
    if (SOURCE == ONE_CHANNEL) return use(0);
#pragma unroll 2
    for (int channel = 0; channel < job.channels; channel++) {
      x.read(channel, level * ROWS, xs), y.read(channel, stack * COLUMNS, ys);
      use(channel);
    }
  }

  template <typename Visit> DEVICE void fill(int level, const Cells& border, Visit visit) const {
    const unsigned offset = stack * COLUMNS - level * ROWS - lowest, width = highest - lowest;
    const auto add_cost = [&](int r, int c, T best) {
      const T cost = SOURCE == ONE_CHANNEL ? add_square(xs[r] - ys[c], best) : costs[r][c] + best;
      const bool forbidden = SOURCE == TABLES && cost > wall<T>() / 2;
      return forbidden || (BANDED && offset + (c - r) > width) ? wall<T>() : cost;
    };
    fill_tile(softness, border, add_cost, visit);
  }

  // For each of this lane's stacks: start(), then step(level, edge, received) from one end to the other,
  // then finish(). The level above the stack is included, for the corner. A step replaces the
  // neighbour's edge, which is valid only if `received`, with its own.
  template <bool BACKWARDS, typename Start, typename Step, typename Finish>
  DEVICE void sweep(Start start, Step step, Finish finish) {
    __shared__ Message board[2][BLOCK];
    constexpr int AHEAD = BACKWARDS ? -1 : 1;
    const int strips = (stack_count + group_size - 1) / group_size;
    const bool leads = lane == (BACKWARDS ? group_size - 1 : 0), trails = lane == (BACKWARDS ? 0 : group_size - 1);
    const int inbox = leads ? seat + AHEAD * (group_size - 1) : seat - AHEAD;  // the trailing lane's place is free
    board[0][seat] = board[1][seat] = {};
    const auto mark_of = [](int level) { return BACKWARDS ? Progress::DONE - 2 - level : level + 1; };
    const auto from_seam_at = [&](int level) { return SPREAD ? progress.read(seam + level, mark_of(level)) : seam[level]; };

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
        if (SOURCE == ONE_CHANNEL) y.read(0, stack * COLUMNS, ys);
        prefetch(BACKWARDS ? levels.end - 1 : levels.first);
        start();
      }

      int level = (BACKWARDS ? end - 1 : begin) - lane;
      if (working && leads && sent.holds(level)) board[1][inbox] = from_seam_at(level);
      ROLLED for (int time = 0; __syncthreads_or(time < steps); time++, level += AHEAD) {
        if (!working || !visited.holds(level)) continue;
        const bool fetches = leads && sent.holds(level + AHEAD);
        Message edge = board[~time & 1][inbox], from_seam;
        if (fetches) from_seam = from_seam_at(level + AHEAD);  // a step early, to hide the wait
        step(level, edge, sent.holds(level));
        if (fetches) board[time & 1][inbox] = from_seam;
        if (!trails) board[time & 1][seat] = edge;
        if (hands_on && level >= 0) seam[level] = edge;
        if (SPREAD && hands_on && time % Progress::INTERVAL == 0) progress.publish(mark_of(level));
      }
      if (SPREAD && hands_on) progress.publish(Progress::DONE);
      if (working) finish();
    }
  }
};
