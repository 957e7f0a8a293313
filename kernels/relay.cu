// Few long pairs: every strip has a warp of its own, and each launch advances all of them by
// `height` rows. A strip trails the one to its left far enough to read only what an earlier launch
// wrote, so one launch is one anti-diagonal of tiles.
#include "strip.cuh"

template <typename T, int COLUMNS, bool MULTICHANNEL, bool BANDED, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1)
    relay(JOB_PARAMETERS, int strip_count, int launch, int height, T* rings, int ring_size, T* fronts) {
  const Job<T> job{JOB_ARGUMENTS};
  const Group group(32);
  const int number = warp_index() / strip_count, index = warp_index() % strip_count;
  if (number >= pair_count) return;
  const Pair<T> pair = job.pair(number);
  constexpr int WIDTH = 32 * COLUMNS;
  const int left = (index - (pair.y.length + WIDTH - 1) / WIDTH) * WIDTH;
  if (left >= 0) return;

  const Extent extent = Extent::of<BANDED>(pair);
  const Ring<T> ring(rings, number, ring_size);
  Strip<T, COLUMNS, MULTICHANNEL, BANDED, VARIANT> strip(pair, group, ring, extent, left, index == 0);
  const long long row = extent.top + (long long)launch * height - (long long)index * (height + 32 * ROWS);
  auto& saved = reinterpret_cast<Front<T, COLUMNS>*>(fronts)[(long long)warp_index() * 32 + group.lane];
  if (strip.resume(row, height, saved) && left + WIDTH == 0 && group.last()) job.write(number, strip.cost());
}
