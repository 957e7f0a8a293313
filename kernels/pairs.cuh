// Which pair a group of lanes works on, and where its cost goes.
#pragma once
#include "diagonals.cuh"
#include "packed.cuh"
#include "warp.cuh"

enum Pairing { RECTANGLE, TRIANGLE, MATCHED, LISTED };

// Every cost kernel starts with these parameters. `listed` holds (row, column) pairs for LISTED.
// If `abandons`, a warp may give up once all its pairs are past their `cutoffs`, laid out like `costs`.
#define JOB_PARAMETERS                                                                    \
  const T *__restrict__ x_samples, const Entry *__restrict__ x_entries,                   \
      const T *__restrict__ y_samples, const Entry *__restrict__ y_entries, int channels, \
      T parameter, int pairing, int y_count, int pair_count, const int *__restrict__ listed, \
      int abandons, const T *__restrict__ cutoffs, T *__restrict__ costs
#define JOB_ARGUMENTS \
  x_samples, x_entries, y_samples, y_entries, channels, parameter, pairing, y_count, pair_count, listed, cutoffs, costs

// A warp splits into as many groups of `size` adjacent lanes as fit. Lanes left over tag along.
struct Group {
  int size, per_warp, index, lane;

  DEVICE explicit Group(int size)
      : size(size), per_warp(32 / size), index(threadIdx.x % 32 / size), lane(threadIdx.x % 32 % size) {}

  DEVICE bool whole() const { return index < per_warp; }
  DEVICE bool first() const { return lane == 0; }
  DEVICE bool last() const { return lane == size - 1; }
};

template <typename T> struct Pair {
  Series<T> x, y;  // rows and columns
  int channels;    // planes, where the points carry a measure's features
  T parameter;     // the penalty, or a measure's own

  // Diagonals are counted from the table's last cell, which mirrors the band.
  DEVICE Band band() const { return {y.length, x.length, max(x.radius, y.radius)}; }
  DEVICE int lowest() const { return band().lowest; }
  DEVICE int highest() const { return band().highest; }
};

template <typename T> struct Job {
  const T* x_samples;
  const Entry* x_entries;
  const T* y_samples;
  const Entry* y_entries;
  int channels;
  T parameter;
  int pairing, y_count, pair_count;
  const int* listed;
  const T* cutoffs;
  T* costs;

  DEVICE void locate(int number, int& row, int& column) const {
    row = column = number;
    if (pairing == LISTED) row = listed[2 * number], column = listed[2 * number + 1];
    if (pairing >= MATCHED) return;
    row = unsigned(number) / y_count, column = unsigned(number) % y_count;
    // A triangle folds into a rectangle: a short row fills the gap before a long one.
    if (pairing == TRIANGLE && column <= row) row = y_count - 2 - row, column = y_count - 1 - column;
  }

  // Numbers past the end repeat the last pair, so that whole warps stay together.
  DEVICE Pair<T> pair(int number) const {
    int row, column;
    locate(min(number, pair_count - 1), row, column);
    const Entry x = x_entries[row], y = y_entries[column];
    // A warp's pairs share x. With channels, columns are read again at each step, so x is the columns.
    const bool swap = channels > 1;
    return {{swap ? y_samples : x_samples, swap ? y : x}, {swap ? x_samples : y_samples, swap ? x : y},
            channels, parameter};
  }

  DEVICE T cutoff(int number) const {
    number = min(number, pair_count - 1);
    if (pairing != TRIANGLE) return cutoffs[number];
    int row, column;
    locate(number, row, column);
    return cutoffs[row * y_count + column];
  }

  DEVICE void write(int number, T cost) const {
    if (number >= pair_count) return;
    if (pairing != TRIANGLE) {
      costs[number] = cost;
      return;
    }
    int row, column;
    locate(number, row, column);
    write(row, column, cost);
  }

  // For a matrix. A triangle takes only the pairs above its diagonal.
  DEVICE void write(int row, int column, T cost) const {
    if (pairing != TRIANGLE) costs[row * y_count + column] = cost;
    else if (row < column) costs[row * y_count + column] = costs[column * y_count + row] = cost;
  }
};
