#include "runtime/support/system.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include <cstdint>

#include "runtime/support/error.h"

namespace rushlight::core {

std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes) {
  constexpr size_t huge_page = size_t{2} << 20;
  constexpr size_t worth_a_huge_page = huge_page / 8;
  const bool is_large = bytes >= worth_a_huge_page;
  const size_t in_huge_pages = (bytes + huge_page - worth_a_huge_page) / huge_page * huge_page;
  // The slack for alignment is never touched, so it costs only addresses.
  const size_t mapped = bytes + (is_large ? 2 * huge_page : 1);
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("out of memory: {} bytes could not be mapped", bytes);
  std::byte* first =
      static_cast<std::byte*>(start) + (is_large ? -reinterpret_cast<uintptr_t>(start) % huge_page : 0);
  if (is_large) madvise(first, in_huge_pages, MADV_HUGEPAGE);
  return {first, [start, mapped](std::byte* /*first*/) { munmap(start, mapped); }};
}

SharedLibrary::SharedLibrary(const char* name)
    : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)), error_(handle_ == nullptr ? dlerror() : "") {}

void* SharedLibrary::address_of(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace rushlight::core
