// The accumulated costs of one pair, where its strips pass.
#include "move_recorders.cuh"

template <typename T, int COLUMNS, bool MULTICHANNEL, int VARIANT>
__global__ void __launch_bounds__(BLOCK, 1) fill_table(OWNED_PARAMETERS, PANEL_PARAMETERS, T* __restrict__ table) {
  relay_panel<T, COLUMNS, MULTICHANNEL, VARIANT>(PANEL_ARGUMENTS, [&](const Pair<T>& pair, int, int left, int lane) {
    return TableRecorder<T, COLUMNS>{table, pair.x.length, pair.y.length, lane * ROWS, left + lane * COLUMNS + pair.y.length};
  });
}
