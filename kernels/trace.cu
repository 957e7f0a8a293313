// Follows the moves of a panel back from its right edge, a thread a pair, and writes the crossings
// of backends/protocol.py. A path waits for memory once a tile, and passes a row's level run at once.
#include "move_recorders.cuh"

template <typename T, int COLUMNS>
__global__ void trace(OWNED_PARAMETERS, int group_size, int panel_left, int strip_count,
                      const MoveTile<COLUMNS>* __restrict__ moves, int steps, int* __restrict__ cursors,
                      int* __restrict__ crossings, int most_rows) {
  const int number = blockIdx.x * BLOCK + threadIdx.x;
  if (number >= pair_count || !(costs[number] < infinity<T>())) return;
  const Pair<T> pair = OWNED_PAIR(number);
  const int n = pair.x.length, m = pair.y.length, shift = __popc(group_size - 1);
  int* const above = crossings + (long long)number * (most_rows + 1) + n;  // by row, from the end
  moves += (long long)number * strip_count * steps * group_size;

  int i = -1, j = -1;
  if (panel_left + strip_count * group_size * COLUMNS == 0) above[-n] = -1, above[0] = 2 * m - 1;
  else i = cursors[2 * number], j = cursors[2 * number + 1];

  ROLLED while (i > -n && j >= panel_left) {
    const int edge = j & -COLUMNS, across = unsigned(edge - panel_left) / COLUMNS;
    const int strip = across >> shift, lane = across & (group_size - 1);
    const int step = unsigned(i - top_row(pair, edge - lane * COLUMNS)) / ROWS + lane;
    const MoveTile<COLUMNS> tile = moves[(((long long)strip * steps + step) << shift) + lane];
    UNROLL for (int r = ROWS - 1; r >= 0; r--) {
      if ((i & (ROWS - 1)) != r || j < edge || i == -n) continue;
      const unsigned word = unsigned(tile.at[r]) >> 2 * (edge + COLUMNS - 1 - j);
      const unsigned rising = ~(word & word >> 1) & 0x55555555u, first = rising & -rising;
      j -= __popc(first - 1) / 2;
      if (j < edge) continue;
      const int diagonal = !(word & first << 1);
      above[i] = 2 * (j + m) - diagonal;
      j -= diagonal, i--;
    }
  }
  cursors[2 * number] = i, cursors[2 * number + 1] = j;
}
