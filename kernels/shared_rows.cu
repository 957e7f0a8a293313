// Large matrices without a band: a warp takes one x and 32 different y, a pair in each lane.
//
// All lanes are then in the same row, so its sample sits in a uniform register and a cell reads one register
// less. Every strip's edge passes through memory.
#include "strip.cuh"

// The assembler turns to uniform registers only to spare ordinary ones, so this bound must not promise it plenty.
template <typename T, int COLUMNS, int VARIANT>
__global__ void __launch_bounds__(BLOCK) shared_rows(JOB_PARAMETERS, int turns, T* rings, int ring_size) {
  const Job<T> job{JOB_ARGUMENTS};
  const Group group(1);
  const int lane = threadIdx.x % 32, runs = (y_count + 31) / 32;
  const Ring<T> ring = Ring<T>::interleaved(rings, warp_index(), ring_size);

  ROLLED for (int turn = warp_index(); turn < turns; turn += gridDim.x * (BLOCK / 32)) {
    int row = turn / runs, run = turn % runs;
    // A triangle folds as in `Job::locate`, by runs of 32 rows. Each row takes the run that holds its diagonal too.
    if (pairing == TRIANGLE) {
      row = turn / (runs + 1), run = turn % (runs + 1) - 1;
      if (run < row / 32) row = 32 * runs - 1 - row, run = runs - 2 - run;
      if (row >= y_count) continue;
    }
    const int column = 32 * run + lane;
    const Pair<T> pair{{x_samples, x_entries[row]}, {y_samples, y_entries[min(column, y_count - 1)]}, 1, parameter};
    const Extent extent{round_down(-pair.x.length)};
    const int leftmost = -((warp_max(pair.y.length) + COLUMNS - 1) / COLUMNS * COLUMNS);
    ROLLED for (int left = leftmost; left < 0; left += COLUMNS) {
      Strip<T, COLUMNS, false, false, VARIANT, true> strip(pair, group, ring, extent, left, left == leftmost);
      strip.start();
      strip.run(strip.begin, strip.end);
      if (left + COLUMNS == 0 && column < y_count) job.write(row, column, strip.cost());
    }
  }
}
