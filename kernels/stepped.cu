// DTW under any step pattern, ends and window. gpudtw/_backends/stepped/cpu_kernels.py describes the sweep.
//
// A warp takes a pair, and a lane one column of a strip. The moves come from a table, so the cells of the last few
// times are in shared memory, where they can be indexed. Costs may be infinite, but never NaN.
#include "diagonals.cuh"
#include "warp.cuh"

constexpr int RING_MARGIN = 36, TIMES = 4, MOST_TABLES = 4, STARTS_HERE = 7;
enum Direction { DIAGONAL, UP, LEFT };
enum WindowKind { BAND, ITAKURA, SLANTED };

struct Rows {
  int first, last;
};

// As in gpudtw/measures/regions.py. Products are rounded by themselves, as they are there.
DEVICE Rows rows_of(int column, int n, int m, int kind, double parameter) {
  if (kind == BAND) {
    const Band band(n, m, int(parameter));
    return {max(0, column - band.highest), min(n - 1, column - band.lowest)};
  }
  double first = 0, last = n;
  if (kind == ITAKURA) {
    const double steep = __dmul_rn(parameter, double(n) / m), flat = __dmul_rn(1 / parameter, double(n) / m);
    first = max(__dmul_rn(flat, column), n - 1 - __dmul_rn(steep, m - 1) + __dmul_rn(steep, column));
    last = min(__dmul_rn(steep, column), n - 1 - __dmul_rn(flat, m - 1) + __dmul_rn(flat, column));
    first = rint(100 * first) / 100, last = rint(100 * last) / 100;
  } else if (n > 1 && m > 1) {
    first = (column - parameter) * (n - 1) / (m - 1), last = (column + parameter) * (n - 1) / (m - 1);
  }
  return {int(ceil(min(max(first, 0.0), double(n)))), int(floor(min(max(last, -1.0), n - 1.0)))};
}

// An entry is a start, a length and a radius. With ORIGINS, as many tables again carry each path's first column.
template <typename T, bool ORIGINS>
__global__ void __launch_bounds__(BLOCK, 1)
    stepped(const T* __restrict__ x_values, const long long* __restrict__ x_entries, const T* __restrict__ y_values,
            const long long* __restrict__ y_entries, int channels, const int* __restrict__ pairs, int pair_count,
            const int* __restrict__ moves, const T* __restrict__ terms, int move_count, int table_count,
            int open_begin, int open_end, int by_rows, int by_columns, int window_kind, double window_parameter,
            int absolute, int rooted, int begin, int end, T* rings, int ring_rows, T* costs, long long* ends,
            unsigned char* ways, int kept_strips, int kept_times, T* cells, int keeps_cells, T* last_rows,
            int kept_columns, long long first_origin) {
  __shared__ T tables[TIMES][MOST_TABLES * (1 + ORIGINS)][BLOCK];
  const int number = warp_index(), lane = threadIdx.x % 32, width = table_count * (1 + ORIGINS);
  if (number >= pair_count) return;
  const long long *x = x_entries + 3LL * pairs[2 * number], *y = y_entries + 3LL * pairs[2 * number + 1];
  const int n = x[1], m = y[1];
  const double parameter = window_kind == BAND ? double(max(x[2], y[2])) : window_parameter;
  T* const ring = rings + ((long long)number * ring_rows + RING_MARGIN) * width;
  if (begin == 0) {
    for (long long k = lane - RING_MARGIN * width; k < (long long)(n + RING_MARGIN) * width; k += 32) ring[k] = infinity<T>();
  }
  T least_total = begin == 0 ? infinity<T>() : costs[number];
  long long least_column = begin == 0 ? -1 : ends[number];

  for (int left = begin; left < min(end, m); left += 32) {
    const int column = left + lane;
    const Rows rows = rows_of(min(column, m - 1), n, m, window_kind, parameter);
    const int top = __shfl_sync(WARP, rows.first, 0), bottom = max(top, min(n, __shfl_sync(WARP, rows.last, 31) + 2));
    const T* const point = y_values + (y[0] + min(column, m - 1)) * channels;
    for (int time = 0; time < TIMES; time++)
      for (int table = 0; table < width; table++) tables[time][table][threadIdx.x] = infinity<T>();
    __syncwarp();

    for (int time = top; time < bottom + 31; time++) {
      const int row = time - lane;
      T cost = infinity<T>();
      if (column < m && rows.first <= row && row <= rows.last) {
        const T* const other = x_values + (x[0] + row) * channels;
        cost = 0;
        for (int channel = 0; channel < channels; channel++) {
          const T gap = other[channel] - point[channel];
          cost = absolute ? magnitude(gap) + cost : add_square(gap, cost);
        }
        if (rooted) cost = root(cost);
      }
      const auto neighbour = [&](int table, int direction) {
        const int back = direction == DIAGONAL, aside = direction != UP;
        if (aside && lane == 0) return ring[(long long)(time - back) * width + table];
        return tables[(time - 1 - back) & (TIMES - 1)][table][threadIdx.x - aside];
      };
      auto& now = tables[time & (TIMES - 1)];
      T best = row == 0 && (open_begin || column == 0) ? cost : infinity<T>();
      T origin = ORIGINS ? T(first_origin + y[0] + column) : T(0);
      int way = STARTS_HERE;
      for (int k = 0; k < move_count; k++) {
        const int source = moves[4 * k], direction = moves[4 * k + 1], target = moves[4 * k + 2], ended = moves[4 * k + 3];
        T value = neighbour(source, direction);
        if (terms[2 * k] != 0) value += multiply_add(terms[2 * k], cost, terms[2 * k + 1]);
        const T own = ORIGINS ? neighbour(source + table_count, direction) : T(0);
        if (target > 0) now[target][threadIdx.x] = value;
        if (ORIGINS && target > 0) now[target + table_count][threadIdx.x] = own;
        if (ended >= 0 && value < best) best = value, origin = own, way = ended;
      }
      now[0][threadIdx.x] = best;
      if (ORIGINS) now[table_count][threadIdx.x] = origin;
      for (int table = 0; lane == 31 && table < width; table++) ring[(long long)row * width + table] = now[table][threadIdx.x];

      if (kept_strips) ways[(((long long)number * kept_strips + (left - begin) / 32) * kept_times + time - top) * 32 + lane] = way;
      if (keeps_cells && column < m && 0 <= row && row < n) cells[(long long)row * m + column] = best;
      if (row == n - 1 && column < m) {
        const T total = double(best) / max(1LL, (long long)by_rows * n + (long long)by_columns * (column + 1));
        if (total < least_total && (open_end || column == m - 1)) least_total = total, least_column = column;
        T* const last = last_rows + ((long long)number * kept_columns + column) * 2;
        if (kept_columns) last[0] = total, last[1] = origin;
      }
      __syncwarp();
    }
  }

  // Each lane has the earliest of its own cheapest ends.
  for (int distance = 16; distance; distance /= 2) {
    const T total = __shfl_xor_sync(WARP, least_total, distance);
    const long long column = __shfl_xor_sync(WARP, least_column, distance);
    if (total < least_total || (total == least_total && column < least_column)) least_total = total, least_column = column;
  }
  if (lane == 0) costs[number] = least_total, ends[number] = least_column;
}
