#include <libkern/OSCacheControl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysctl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// While this lives, its thread may write the pages of generated code, and may not run them. Other threads
/// run them as before.
class WritingCode {
 public:
  WritingCode() { pthread_jit_write_protect_np(0); }
  WritingCode(const WritingCode&) = delete;
  WritingCode& operator=(const WritingCode&) = delete;
  ~WritingCode() { pthread_jit_write_protect_np(1); }
};

}  // namespace

std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes) {
  std::byte* pages = map_pages(bytes + 1);
  if (pages == nullptr) throw OutOfMemory(fmt::format("out of memory: {} bytes could not be mapped", bytes));
  return {pages, [bytes](std::byte* first) { unmap_pages(first, bytes + 1); }};
}

std::byte* map_pages(size_t bytes) noexcept {
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
  return mapped == MAP_FAILED ? nullptr : static_cast<std::byte*>(mapped);
}

size_t discard_pages(std::byte* first, size_t bytes) noexcept {
  const std::span<std::byte> pages = whole_pages_in(first, bytes);
  if (!pages.empty()) madvise(pages.data(), pages.size(), MADV_FREE);
  return pages.size();
}

std::shared_ptr<std::byte> make_executable(size_t bytes, const std::function<void(std::byte*)>& write) {
  void* start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANON | MAP_JIT, -1, 0);
  if (start == MAP_FAILED) {
    fail("the system gives no executable memory ({}); a hardened host needs the entitlement allow-jit",
         std::generic_category().message(errno));
  }
  std::shared_ptr<std::byte> pages(static_cast<std::byte*>(start),
                                   [bytes](std::byte* first) { unmap_pages(first, bytes); });
  {
    const WritingCode for_now;
    write(pages.get());
  }
  sys_icache_invalidate(start, bytes);
  return pages;
}

uintptr_t end_of_stack() {
  pthread_t self = pthread_self();
  return reinterpret_cast<uintptr_t>(pthread_get_stackaddr_np(self)) - pthread_get_stacksize_np(self);
}

std::thread start_quiet_thread(const char* name, void (*work)()) {
  const auto run = [name, work] {
    pthread_setname_np(name);
    pthread_set_qos_class_self_np(QOS_CLASS_DEFAULT, 0);
    work();
  };
  std::thread thread;
  try {
    with_signals_blocked([&] { thread = std::thread(run); });
  } catch (const std::system_error&) {
    thread = {};
  }
  return thread;
}

int usable_cores() { return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U)); }

// A thread cannot choose its core here.
int current_core() { return -1; }
void keep_off_core(int /*core*/) {}

uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss);
}

MachineFacts describe_machine() {
  utsname names{};
  uname(&names);
  std::array<char, 128> processor{};
  size_t size = processor.size() - 1;
  const bool is_known = sysctlbyname("machdep.cpu.brand_string", processor.data(), &size, nullptr, 0) == 0;
  return {names.nodename, is_known ? processor.data() : names.machine,
          fmt::format("{} {}", names.sysname, names.release)};
}

}  // namespace rushlight::core
