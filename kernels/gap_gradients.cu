// The gradient by x of each pair's squared point costs, weighted by an alignment.
//
// A warp takes one step of x, and each layer of the grid a run of channels. Most weights are 0, and are skipped.
#include "soft_side.cuh"
#include "warp.cuh"

constexpr int OWN_CHANNELS = 4;

// A weight lies `x_pitch` from that of the next step of x, and `y_pitch` from that of y. Padding gets 0.
template <typename T>
__global__ void __launch_bounds__(BLOCK)
    gap_gradients(SIDE_PARAMETERS(x), SIDE_PARAMETERS(y), int channels, int count, const T* __restrict__ alignments,
                  long long cells, int x_pitch, int y_pitch, int steps, T* __restrict__ gradients) {
  const int pair = warp_index() / steps, step = warp_index() % steps, lane = threadIdx.x % 32;
  if (pair >= count) return;
  const Entry x = BATCH_OF(x)[pair], y = BATCH_OF(y)[pair];
  const int first = blockIdx.y * 32 * OWN_CHANNELS + lane, partners = step < x.length ? y.length : 0;
  const T* const weights = alignments + pair * cells + (long long)step * x_pitch;
  T own[OWN_CHANNELS], sums[OWN_CHANNELS] = {};
  UNROLL for (int k = 0; k < OWN_CHANNELS; k++)
    own[k] = partners && first + 32 * k < channels ? x_samples[(x.start + step) * channels + first + 32 * k] : T(0);

  ROLLED for (int begin = 0; begin < partners; begin += 32) {
    const T weight = begin + lane < partners ? weights[(long long)(begin + lane) * y_pitch] : T(0);
    ROLLED for (unsigned live = __ballot_sync(WARP, weight != 0); live; live &= live - 1) {
      const int source = __ffs(live) - 1;
      const T share = __shfl_sync(WARP, weight, source), *point = y_samples + (y.start + begin + source) * channels + first;
      UNROLL for (int k = 0; k < OWN_CHANNELS; k++)
        if (first + 32 * k < channels) sums[k] = multiply_add(share, own[k] - point[32 * k], sums[k]);
    }
  }
  UNROLL for (int k = 0; k < OWN_CHANNELS; k++)
    if (first + 32 * k < channels) gradients[((long long)pair * steps + step) * channels + first + 32 * k] = 2 * sums[k];
}
