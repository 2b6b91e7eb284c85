#include "tests/api/allocation/counting_heap.h"

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>

// The names under which glibc keeps its own allocator.
extern "C" {
void* __libc_malloc(size_t size);
void* __libc_calloc(size_t count, size_t size);
void* __libc_realloc(void* block, size_t size);
void* __libc_memalign(size_t alignment, size_t size);
}

namespace {

std::atomic<uint64_t> requests{0};

void* counted(void* block) {
  ++requests;
  return block;
}

void* or_throw(void* block) { return block != nullptr ? block : throw std::bad_alloc(); }

}  // namespace

uint64_t rushlight::fixtures::heap_requests() { return requests; }

extern "C" {
void* malloc(size_t size) noexcept { return counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return counted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) noexcept { return counted(__libc_realloc(block, size)); }
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return counted(__libc_memalign(alignment, size));
}
int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  *block = aligned_alloc(alignment, size);
  return *block != nullptr ? 0 : ENOMEM;
}
}

// The library's other forms of `new` and `delete` go through these.
void* operator new(size_t size) { return or_throw(malloc(size)); }
void* operator new(size_t size, std::align_val_t alignment) {
  return or_throw(aligned_alloc(static_cast<size_t>(alignment), size));
}
void operator delete(void* block) noexcept { free(block); }
void operator delete(void* block, size_t /*size*/) noexcept { free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { free(block); }
