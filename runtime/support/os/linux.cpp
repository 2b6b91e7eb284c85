#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <system_error>

#include "runtime/support/error.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

constexpr size_t huge_page = size_t{2} << 20;

void forbid_core(pthread_t thread, int core) {
  cpu_set_t cores;
  if (core < 0 || sched_getaffinity(getpid(), sizeof(cores), &cores) != 0) return;
  CPU_CLR(core, &cores);
  if (CPU_COUNT(&cores) > 0) pthread_setaffinity_np(thread, sizeof(cores), &cores);
}

/// A hardened host may not make memory executable, but may still map a file as code.
bool replace_by_executable_file(std::byte* pages, size_t bytes) {
  const int file = memfd_create("rushlight", MFD_CLOEXEC);
  if (file < 0) return false;
  const bool has_worked = write(file, pages, bytes) == static_cast<ssize_t>(bytes) &&
                          mmap(pages, bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED | MAP_POPULATE,
                               file, 0) != MAP_FAILED;
  close(file);
  return has_worked;
}

}  // namespace

std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes) {
  constexpr size_t worth_a_huge_page = huge_page / 8;
  const bool is_large = bytes >= worth_a_huge_page;
  const size_t in_huge_pages = std::max<size_t>((bytes + huge_page / 2) / huge_page, 1) * huge_page;
  // The slack for alignment is never touched, so it costs only addresses.
  const size_t mapped = bytes + (is_large ? 2 * huge_page : 1);
  void* start = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED)
    throw OutOfMemory(fmt::format("out of memory: {} bytes could not be mapped", bytes));
  std::byte* first =
      static_cast<std::byte*>(start) + (is_large ? -reinterpret_cast<uintptr_t>(start) % huge_page : 0);
  if (is_large) madvise(first, in_huge_pages, MADV_HUGEPAGE);
  return {first, [start, mapped](std::byte* /*first*/) { munmap(start, mapped); }};
}

std::byte* map_pages(size_t bytes) noexcept {
  bytes += -bytes % page_size();
  void* mapped = mmap(nullptr, bytes + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % huge_page;
  std::byte* first = static_cast<std::byte*>(mapped) + lead;
  if (lead > 0) munmap(mapped, lead);
  munmap(first + bytes, huge_page - lead);
  madvise(first, bytes, MADV_HUGEPAGE);
  return first;
}

size_t discard_pages(std::byte* first, size_t bytes) noexcept {
  const std::span<std::byte> pages = whole_pages_in(first, bytes);
  // This fails if any of the pages is locked, and does nothing else.
  if (pages.empty() || msync(pages.data(), pages.size(), MS_ASYNC | MS_INVALIDATE) != 0) return 0;
  // Or the system would fill the range again, to make a huge page with what lies next to it.
  madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
  return pages.size();
}

std::shared_ptr<std::byte> make_executable(size_t bytes, const std::function<void(std::byte*)>& write) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) fail("out of memory: {} bytes could not be mapped", bytes);
  std::shared_ptr<std::byte> pages(static_cast<std::byte*>(start),
                                   [bytes](std::byte* first) { munmap(first, bytes); });
  write(pages.get());
  __builtin___clear_cache(static_cast<char*>(start), static_cast<char*>(start) + bytes);
  if (mprotect(start, bytes, PROT_READ | PROT_EXEC) != 0 && !replace_by_executable_file(pages.get(), bytes))
    fail("the system gives no executable memory ({})", std::generic_category().message(errno));
  return pages;
}

uintptr_t end_of_stack() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return 0;
  void* lowest = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return reinterpret_cast<uintptr_t>(lowest);
}

std::thread start_quiet_thread(const char* name, void (*work)()) {
  std::thread thread;
  try {
    with_signals_blocked([&] { thread = std::thread(work); });
    // Otherwise the thread would inherit a real-time caller's priority.
    const sched_param ordinary{};
    pthread_setschedparam(thread.native_handle(), SCHED_BATCH, &ordinary);
    // The scheduler would often start it on the caller's core, and take milliseconds to move it.
    forbid_core(thread.native_handle(), current_core());
    pthread_setname_np(thread.native_handle(), name);
  } catch (const std::system_error&) {
    thread = {};
  }
  return thread;
}

int usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(getpid(), sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

int current_core() { return sched_getcpu(); }

void keep_off_core(int core) {
  if (current_core() == core) forbid_core(pthread_self(), core);
}

uint64_t peak_resident_bytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<uint64_t>(usage.ru_maxrss) * 1024;
}

MachineFacts describe_machine() {
  utsname names{};
  uname(&names);
  MachineFacts facts{names.nodename, names.machine, fmt::format("{} {}", names.sysname, names.release)};
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) facts.processor = line.substr(line.find(':') + 2);
  }
  return facts;
}

}  // namespace rushlight::core
