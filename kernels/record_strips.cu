// Many pairs: a group of lanes sweeps the strips of one pair, and keeps every cell's move.
// The size of a group is a power of two. Unless it is held to four or five blocks, the float32 kernel puts off
// its bits and takes twice the registers.
#include "move_recorders.cuh"

template <typename T, int COLUMNS, bool MULTICHANNEL, int VARIANT>
__global__ void __launch_bounds__(BLOCK, sizeof(T) == 4 && !MULTICHANNEL && !(VARIANT & DEFINED) ? (VARIANT & PENALISED ? 4 : 5) : 1)
    record_strips(OWNED_PARAMETERS, int group_size, int strip_count, T* rings, int ring_size,
                  MoveTile<COLUMNS>* __restrict__ moves, int steps) {
  const Group group(group_size);
  const int width = group.size * COLUMNS, first = warp_index() * group.per_warp, number = first + group.index;
  if (first >= pair_count) return;
  const bool real = number < pair_count;  // the others repeat the last pair, to keep the warp together
  const Pair<T> pair = OWNED_PAIR(real ? number : pair_count - 1);
  const Extent extent = Extent::of<true>(pair);
  const Ring<T> ring(rings, number, ring_size);
  const int needed = (warp_max(pair.y.length) + width - 1) / width;

  ROLLED for (int index = strip_count - needed; index < strip_count; index++) {
    const int left = (index - strip_count) * width;
    Strip<T, COLUMNS, MULTICHANNEL, true, VARIANT> strip(pair, group, ring, extent, left, index == strip_count - needed);
    auto tiles = moves + ((long long)number * strip_count + index) * steps * group.size + group.lane;
    if constexpr (COLUMNS > 4) tiles = opaque(tiles);  // NVRTC 13.0 fails on this for a record of bytes
    strip.start();
    strip.run(strip.begin, strip.end,
              MoveRecorder<COLUMNS>{tiles, top_row(pair, left), real ? unsigned(steps) : 0, unsigned(group.size)});
    if (left + width == 0 && group.last() && real) costs[number] = strip.cost();
    __syncwarp();  // the last lane's stores to the ring come before the first lane's loads
  }
}
