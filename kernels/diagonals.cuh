// The diagonals (column - row) that a window leaves in the table of n rows and m columns.
// gpudtw/measures/band.py has the same for Python.
#pragma once
#include "cell.cuh"

struct Band {
  int lowest, highest;

  DEVICE Band(int n, int m, int radius) : lowest(-radius - max(0, n - m)), highest(radius + max(0, m - n)) {}
};
