// This and file.h have every call of the operating system beyond the C++ library's.
// os/ has a source for each system.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "runtime/support/file.h"

namespace rushlight::core {

/// Allocates zeroed memory for data that every call reads from end to end. A large block uses huge pages,
/// because scattered small pages cause cache conflicts long before the cache is full.
std::shared_ptr<std::byte> allocate_for_streaming(size_t bytes);

/// Maps zeroed pages, which are huge as far as they can be. Null if the system refuses.
std::byte* map_pages(size_t bytes) noexcept;
void unmap_pages(std::byte* first, size_t bytes) noexcept;

std::span<std::byte> whole_pages_in(std::byte* first, size_t bytes) noexcept;
/// Gives the whole pages in a range back to the system, and with them their contents. Their addresses stay
/// usable. Returns how many bytes that may have cleared, and leaves those that the host has locked.
size_t discard_pages(std::byte* first, size_t bytes) noexcept;

/// Pages for machine code, which are never writable and executable at once. `write` fills them, at the
/// address where the code will run. They never change afterwards, so a fork or a thread that runs other code
/// is safe.
std::shared_ptr<std::byte> make_executable(size_t bytes, const std::function<void(std::byte*)>& write);
size_t page_size();

/// The lowest address of this thread's stack, or 0 if the system will not say.
uintptr_t end_of_stack();

/// Threads that `work` starts take none of the host's signals.
void with_signals_blocked(const std::function<void()>& work);

/// Starts a thread that takes none of the host's signals and keeps off the caller's core if there is another.
/// It is not joinable if the system refuses.
std::thread start_quiet_thread(const char* name, void (*work)());

/// Has the process call `before` ahead of each fork, and `after` on both sides of it.
void around_forks(void (*before)(), void (*after)());

/// Windows kills a process's other threads before it runs a DLL's exit handlers, which must not wait for
/// them.
bool have_threads_been_killed();

/// Runs `work` in a forked child and returns its result. The process must have no other thread. Fails if the
/// child dies. Windows cannot fork, so there it runs in this process.
std::string run_in_child(const std::function<std::string()>& work);

/// Returns a command's arguments, without its name, in UTF-8. Has the console take its output as UTF-8 too.
std::vector<std::string> start_command(int argc, char** argv);

/// Where `perf` looks for the names of this process's generated code.
std::string perf_map_path();
int process_id();
/// The number of cores on which this process may run.
int usable_cores();
/// -1 if the system will not say.
int current_core();
/// Moves this thread elsewhere if it runs on that core, and the process may use another.
void keep_off_core(int core);
uint64_t peak_resident_bytes();
bool is_terminal(FILE* stream);

struct MachineFacts {
  std::string name;
  std::string processor;
  std::string system;
};
MachineFacts describe_machine();

/// A library that is found at run time. It is never unloaded.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name);

  explicit operator bool() const { return handle_ != nullptr; }
  /// Why it could not be loaded.
  const std::string& error() const { return error_; }

  /// Says whether the library has the function.
  template <class Function>
  bool find(const char* symbol, Function*& function) const {
    function = reinterpret_cast<Function*>(address_of(symbol));
    return function != nullptr;
  }

 private:
  void* address_of(const char* symbol) const;

  void* handle_;
  std::string error_;
};

}  // namespace rushlight::core
