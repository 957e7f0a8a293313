// What a host-compiled kernel asks of the scheduler.
#pragma once
#include <cstdint>

namespace host {
struct Index { unsigned x, y, z; };
enum Which { THREAD, BLOCK, BLOCK_SIZE, GRID_SIZE };

Index index(Which which);
// Posts a value, waits for the lanes in `mask` to do so on the same line, and returns all 32.
const uint64_t* meet_warp(unsigned mask, uint64_t value, int line);
void meet_block(int line);
[[noreturn]] void fail(const char* format, ...);
}  // namespace host
