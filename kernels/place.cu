// Scatters a block of distances into the result.

enum Form { PLAIN, MIRRORED, CONDENSED, UPPER };

template <typename T>
__global__ void place(const T* __restrict__ block, const long long* __restrict__ indices, int row_count,
                      int column_count, T* __restrict__ result, int form, long long size) {
  // A block of threads takes a patch, so that the transposed writes fill memory sectors too.
  const int patches = (column_count + 15) / 16, height = blockDim.x / 16;
  const int j = blockIdx.x % patches * 16 + threadIdx.x % 16, i = blockIdx.x / patches * height + threadIdx.x / 16;
  if (i >= row_count || j >= column_count) return;
  const long long row = indices[i], column = indices[row_count + j];
  const T value = block[(long long)i * column_count + j];
  if (form >= CONDENSED) {
    const long long low = min(row, column), high = max(row, column);
    if (low < high && (form == CONDENSED || low == row))
      result[low * (2 * size - low - 3) / 2 + high - 1] = value;
    return;
  }
  result[row * size + column] = value;
  if (form == MIRRORED) result[column * size + row] = value;
}
