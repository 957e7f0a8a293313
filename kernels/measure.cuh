// What a lane holds for the cells of a measure other than DTW. gpudtw/_backends/cuda/formulas.py writes its `Cell`.
//
// Each channel has PLANES planes: its values, then the features that the cell reads. With LAGS, the last
// plane of the longer series holds a value for each abs(i - j).
#pragma once
#include "pairs.cuh"

template <int VARIANT> struct Cell;

DEVICE float lesser(float a, float b) { return fminf(a, b); }
DEVICE float greater(float a, float b) { return fmaxf(a, b); }
DEVICE double lesser(double a, double b) { return b < a ? b : a; }
DEVICE double greater(double a, double b) { return a < b ? b : a; }

template <typename T, int ROWS, int COLUMNS, bool MULTICHANNEL, int VARIANT, bool = (VARIANT & DEFINED) != 0>
struct Features {};

template <typename T, int ROWS, int COLUMNS, bool MULTICHANNEL, int VARIANT>
struct Features<T, ROWS, COLUMNS, MULTICHANNEL, VARIANT, true> {
  using Measure = Cell<VARIANT>;
  static constexpr int PLANES = Measure::PLANES, READ = PLANES - Measure::LAGS, DIAGONALS = ROWS + COLUMNS - 1;

  T x[ROWS][READ], y[COLUMNS][READ], next_x[ROWS][READ];  // of the first channel
  T lags[DIAGONALS], next_lags[ROWS];                     // cell (r, c) reads lags[c - r + ROWS - 1]
  T sums[ROWS][COLUMNS][Measure::SUMS];

  // Leaves `series` at its next channel.
  template <int N> static DEVICE void read(Series<T>& series, int position, T (&points)[N][READ]) {
    UNROLL for (int plane = 0; plane < PLANES; plane++) {
      if (plane < READ) {
        T run[N];
        series.template read<N>(position, run);
        // Taking a value from its neighbour lets the compiler share the gaps of adjacent cells.
        UNROLL for (int k = 0; k < N; k++) points[k][plane] = plane && plane == Measure::BEFORE && k ? points[k - 1][0] : run[k];
      }
      series.next_channel();
    }
  }

  // The values for N diagonals (column - row) from `first` on.
  template <int N> static DEVICE void read_lags(const Pair<T>& pair, int first, T* into) {
    const Series<T> longer = pair.x.length >= pair.y.length ? pair.x : pair.y;
    const T* table = longer.plane + (long long)(PLANES - 1) * (longer.span + CHUNK) + (longer.span - longer.length);
    UNROLL for (int k = 0; k < N; k++) {
      const int lag = first + k + pair.y.length - pair.x.length;
      into[k] = table[unsigned(min(max(lag, -lag), longer.length - 1))];
    }
  }

  // Before the lane's first step of a run, at this row.
  DEVICE void start(const Pair<T>& pair, int row, int column) {
    Series<T> series = pair.y;
    read(series, column, y);
    if (Measure::LAGS) read_lags<DIAGONALS>(pair, column - row + 1, lags);
  }

  DEVICE void fetch(const Pair<T>& pair, int row, int column) {
    Series<T> series = pair.x;
    read(series, row, next_x);
    if (Measure::LAGS) read_lags<ROWS>(pair, column - row - (ROWS - 1), next_lags);
  }

  // Takes what was fetched for this row.
  DEVICE void advance(const Pair<T>& pair, int row, int column) {
    UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int plane = 0; plane < READ; plane++) x[r][plane] = next_x[r][plane];
    if (Measure::LAGS) {
      UNROLL for (int k = DIAGONALS - 1; k >= 0; k--) lags[k] = k < ROWS ? next_lags[k] : lags[k - ROWS];
    }
    if (MULTICHANNEL) sum_channels(pair, row, column);
  }

  DEVICE void sum_channels(const Pair<T>& pair, int row, int column) {
    UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++)
      UNROLL for (int k = 0; k < Measure::SUMS; k++) sums[r][c][k] = 0;
    Series<T> x_planes = pair.x, y_planes = pair.y;
    ROLLED for (int plane = 0; plane < pair.channels; plane += PLANES) {
      T xs[ROWS][READ], ys[COLUMNS][READ];
      read(x_planes, row, xs), read(y_planes, column, ys);
      UNROLL for (int r = 0; r < ROWS; r++) UNROLL for (int c = 0; c < COLUMNS; c++)
        Measure::add_channel(xs[r], ys[c], pair.parameter, sums[r][c]);
    }
  }

  template <typename Best> DEVICE T cell(int r, int c, T parameter, T diagonal, T up, T left, Best best) const {
    const T by_lag = Measure::LAGS ? lags[c - r + ROWS - 1] : T(0);
    return Measure::value(x[r], y[c], sums[r][c], parameter, by_lag, diagonal, up, left, best);
  }
};
