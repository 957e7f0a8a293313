// Many pairs: a group of lanes sweeps all the strips of one pair, then takes another pair.
#include "strip.cuh"

template <typename T, int COLUMNS, bool MULTICHANNEL, bool BANDED, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1) strips(JOB_PARAMETERS, int group_size, T* rings, int ring_size) {
  const Job<T> job{JOB_ARGUMENTS};
  const Group group(group_size);
  const int width = group.size * COLUMNS, first = warp_index() * group.per_warp;
  const Ring<T> ring(rings, first + group.index, ring_size);

  ROLLED for (int base = first; base < pair_count; base += gridDim.x * (BLOCK / 32) * group.per_warp) {
    const Pair<T> pair = job.pair(base + group.index);
    const Extent extent = Extent::of<BANDED>(pair);
    const int leftmost = -((warp_max(pair.y.length) + width - 1) / width * width);
    ROLLED for (int left = leftmost; left < 0; left += width) {
      Strip<T, COLUMNS, MULTICHANNEL, BANDED, VARIANT> strip(pair, group, ring, extent, left, left == leftmost);
      strip.start();
      strip.run(strip.begin, strip.end);
      if (left + width == 0 && group.last()) job.write(base + group.index, strip.cost());
      __syncwarp();  // the last lane's stores to the ring come before the first lane's loads
      if (abandons && left + width < 0 &&
          __all_sync(WARP, !group.whole() || strip.least_handed_on() > job.cutoff(base + group.index))) {
        if (group.last()) job.write(base + group.index, infinity<T>());
        break;
      }
    }
  }
}
