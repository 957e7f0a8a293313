// Runs the threads of a launch as fibers, and checks every memory access that they make.
//
// Kernels are compiled with -fsanitize=thread for its hooks alone: they are defined here, where they
// hold each access against the launch's arguments, to the byte.
#include "scheduler.hpp"

#include <dlfcn.h>
#include <setjmp.h>
#include <ucontext.h>

#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <vector>

namespace host {
namespace {
constexpr size_t STACK = 1 << 17, MOST_THREADS = 1024, MODULE_BYTES = 1 << 22;
enum State { READY, IN_WARP, IN_BLOCK, DONE };

struct Fiber {
  jmp_buf resume;
  State state;
  unsigned mask;
  int line;
  uint64_t posted;
};
struct Buffer { uintptr_t begin, end; };

alignas(64) char stacks[MOST_THREADS][STACK];
Fiber fibers[MOST_THREADS];
uint64_t boards[MOST_THREADS / 32][32];
jmp_buf scheduler, abandon;
char message[400];

Index indices[4];
unsigned current;
void (*body)(void**);
void** arguments;
const Buffer* buffers;
int buffer_count;
bool reversed;
// `__shared__` arrays are statics of the kernel's module. A byte counts once this block wrote it.
uintptr_t module;
std::vector<unsigned> written_by(MODULE_BYTES);
unsigned block_number;

void yield(State state) {
  fibers[current].state = state;
  if (!_setjmp(fibers[current].resume)) _longjmp(scheduler, 1);
}

void fiber_main() {
  for (;;) yield(DONE), body(arguments);
}

// ucontext only gives each fiber its stack: its own switches cost a system call each.
void create(unsigned thread) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = stacks[thread], context.uc_stack.ss_size = STACK;
  makecontext(&context, fiber_main, 0);
  current = thread;
  if (!_setjmp(scheduler)) setcontext(&context);
}

void resume(unsigned thread) {
  current = indices[THREAD].x = thread;
  if (!_setjmp(scheduler)) _longjmp(fibers[thread].resume, 1);
}

bool release_lanes(Fiber* lanes, uint64_t* board) {
  bool released = false;
  for (int lane = 0; lane < 32; lane++) {
    if (lanes[lane].state != IN_WARP) continue;
    const unsigned mask = lanes[lane].mask;
    bool complete = true;
    for (int other = 0; other < 32; other++)
      if (mask >> other & 1)
        complete &= lanes[other].state == IN_WARP && lanes[other].mask == mask &&
                    lanes[other].line == lanes[lane].line;
    for (int other = 0; complete && other < 32; other++)
      if (mask >> other & 1) board[other] = lanes[other].posted, lanes[other].state = READY;
    released |= complete;
  }
  return released;
}

// A warp runs as far as it can before the next one starts, which exposes a missing barrier.
void run_warp(unsigned warp) {
  Fiber* lanes = fibers + warp * 32;
  do {
    for (int turn = 0; turn < 32; turn++) {
      const int lane = reversed ? 31 - turn : turn;
      if (lanes[lane].state == READY) resume(warp * 32 + lane);
    }
  } while (release_lanes(lanes, boards[warp]));
  for (int lane = 0; lane < 32; lane++)
    if (lanes[lane].state == IN_WARP) fail("some named lanes never reach the warp call on line %d", lanes[lane].line);
}

void run_block(unsigned threads) {
  block_number++;
  for (;;) {
    for (unsigned thread = 0; thread < threads; thread++) fibers[thread].state = READY;
    for (unsigned turn = 0; turn < threads / 32; turn++) run_warp(reversed ? threads / 32 - 1 - turn : turn);
    for (unsigned thread = 0; thread < threads; thread++)
      if (fibers[thread].state != fibers[0].state ||
          (fibers[0].state == IN_BLOCK && fibers[thread].line != fibers[0].line))
        fail("some threads never reach a barrier");
    if (fibers[0].state == DONE) return;
  }
}

void check(const void* pointer, size_t size, bool writing) {
  const uintptr_t address = uintptr_t(pointer);
  if (address - uintptr_t(stacks[current]) < STACK) return;  // a thread's locals are its own
  for (int k = 0; k < buffer_count; k++)
    if (buffers[k].begin <= address && address + size <= buffers[k].end) return;
  Dl_info owner;
  const size_t offset = address - module;
  if (offset >= MODULE_BYTES - size ||
      (writing && !written_by[offset] && !(dladdr(pointer, &owner) && uintptr_t(owner.dli_fbase) == module)))
    fail("out-of-bounds %s of %zu bytes", writing ? "write" : "read", size);
  for (size_t byte = offset; byte < offset + size; byte++) {
    if (writing) written_by[byte] = block_number;
    if (written_by[byte] != block_number) fail("out-of-bounds read, or one of unwritten shared memory");
  }
}
}  // namespace

Index index(Which which) { return indices[which]; }

const uint64_t* meet_warp(unsigned mask, uint64_t value, int line) {
  if (!(mask >> current % 32 & 1)) fail("the mask on line %d leaves out its own lane", line);
  fibers[current].mask = mask, fibers[current].posted = value, fibers[current].line = line;
  yield(IN_WARP);
  return boards[current / 32];
}

void meet_block(int line) { fibers[current].line = line, yield(IN_BLOCK); }

void fail(const char* format, ...) {
  const int used = snprintf(message, sizeof message, "block (%u, %u), thread %u: ", indices[BLOCK].x,
                            indices[BLOCK].y, current);
  va_list values;
  va_start(values, format);
  vsnprintf(message + used, sizeof message - used, format, values);
  va_end(values);
  _longjmp(abandon, 1);
}

// Returns null, or what went wrong.
extern "C" const char* launch(void (*kernel)(void**), void** values, const Buffer* spans, int span_count,
                              unsigned grid_x, unsigned grid_y, unsigned threads, bool backwards) {
  body = kernel, arguments = values, buffers = spans, buffer_count = span_count, reversed = backwards;
  indices[GRID_SIZE] = {grid_x, grid_y, 1}, indices[BLOCK_SIZE] = {threads, 1, 1};
  Dl_info owner;
  dladdr(reinterpret_cast<void*>(kernel), &owner);
  module = uintptr_t(owner.dli_fbase);
  if (_setjmp(abandon)) return message;
  for (unsigned thread = 0; thread < threads; thread++) create(thread);
  const uint64_t blocks = uint64_t(grid_x) * grid_y;
  for (uint64_t turn = 0; turn < blocks; turn++) {
    const uint64_t block = reversed ? blocks - 1 - turn : turn;
    indices[BLOCK] = {unsigned(block % grid_x), unsigned(block / grid_x), 0};
    run_block(threads);
  }
  return nullptr;
}

#define HOOKS(size)                                                              \
  void __tsan_read##size(void* at) { check(at, size, false); }                   \
  void __tsan_write##size(void* at) { check(at, size, true); }                   \
  void __tsan_unaligned_read##size(void* at) { check(at, size, false); }         \
  void __tsan_unaligned_write##size(void* at) { check(at, size, true); }

extern "C" {
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(void* at, size_t size) { check(at, size, false); }
void __tsan_write_range(void* at, size_t size) { check(at, size, true); }
void* __tsan_memset(void* to, int value, size_t size) { return check(to, size, true), memset(to, value, size); }
void* __tsan_memcpy(void* to, const void* from, size_t size) {
  return check(to, size, true), check(from, size, false), memcpy(to, from, size);
}
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __ubsan_handle_type_mismatch_v1(void*, void*) { fail("misaligned access"); }
}
}  // namespace host
