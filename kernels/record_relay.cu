// Few long pairs: each strip of a panel has a warp, and keeps every cell's move unless `steps` is 0.
#include "move_recorders.cuh"

template <typename T, int COLUMNS, bool MULTICHANNEL, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1)
    record_relay(OWNED_PARAMETERS, PANEL_PARAMETERS, MoveTile<COLUMNS>* __restrict__ moves, int steps) {
  relay_panel<T, COLUMNS, MULTICHANNEL, VARIANT>(PANEL_ARGUMENTS, [&](const Pair<T>& pair, int warp, int left, int lane) {
    return MoveRecorder<COLUMNS>{moves + (long long)warp * steps * 32 + lane, top_row(pair, left), unsigned(steps), 32};
  });
}
