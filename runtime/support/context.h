#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/support/interruption.h"
#include "runtime/support/pool.h"
#include "runtime/support/small_vector.h"

namespace rushlight::core {

class Accelerator;
class KernelCache;
class Node;
class Tape;
class UndoLog;
class Workers;
struct Location;

/// Receives the warnings that a model issues.
class WarningSink {
 public:
  /// `place` may be null.
  virtual void warn(const Location* place, std::string_view message) = 0;

 protected:
  ~WarningSink() = default;
};

/// Running totals of one instance. `allocations` is kept by its pool.
struct Counters {
  uint64_t calls = 0;
  uint64_t optimized_calls = 0;
  uint64_t compiled_calls = 0;
  uint64_t guard_failures = 0;
  uint64_t kernel_launches = 0;
  uint64_t interpreted_ops = 0;
  uint64_t host_fallbacks = 0;
  uint64_t saved_bytes = 0;
  uint64_t profiled_runs = 0;     ///< Runs of graphs that were not yet ready to be compiled.
  uint64_t host_calls = 0;        ///< Calls of custom operators.
  uint64_t specialized_runs = 0;  ///< Regions that ran specialized to their end; a call may have many.
};

/// A position in the random stream. The offset counts 32-bit words.
struct Generator {
  uint64_t seed = 0;
  uint64_t offset = 0;
};

/// Scratch memory for the temporaries of a specialized graph. Specialized graphs never nest, so
/// one arena serves them all.
class Arena {
 public:
  Arena() = default;
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { Pool::release(data_); }

  void reserve(size_t bytes) {
    if (bytes <= size_) return;
    Pool::release(std::exchange(data_, nullptr));
    size_ = 0;
    data_ = Pool::allocate_buffer(bytes);
    size_ = bytes;
  }
  size_t size() const { return size_; }
  std::byte* data() const { return static_cast<std::byte*>(data_); }

 private:
  void* data_ = nullptr;
  size_t size_ = 0;
};

/// The results of a size program, for a specialized graph whose sizes vary. The table is kept between runs,
/// so that a call with the same sizes need not compute them again.
struct SizeTable {
  SmallVector<int64_t, 2> numbers{0, 1};
  uint64_t program = 0;                ///< Identifies the SizeProgram that filled the table, if any has.
  const Node* failed_stage = nullptr;  ///< The rl::BindSizes that last turned a call away.
};

/// What an instance owns besides its attributes. One thread uses it at a time.
struct Context {
  Pool pool;
  Arena arena;
  /// For the temporaries whose sizes a graph learns while it runs; see ArenaPart.
  std::vector<std::unique_ptr<Arena>> later_arenas;
  SizeTable sizes;
  std::shared_ptr<UndoLog> undo_log;  ///< Made by the first rl::Save.
  /// The first few ints read out of tensors since the last profile node. They are the compiler's samples.
  SmallVector<int64_t, 8> ints_read;
  Counters counters;
  /// Counts the versions that were compiled at this instance's request, on any thread.
  std::shared_ptr<std::atomic<uint64_t>> versions = std::make_shared<std::atomic<uint64_t>>();
  /// If set, compilation happens on the calling thread, whatever the options say.
  bool waits_for_compiler = false;
  Generator generator;
  Interruption interruption;
  std::shared_ptr<Accelerator> accelerator;  ///< Null on the CPU.
  std::shared_ptr<Workers> workers;          ///< Started by the first sweep that needs them.
  KernelCache* kernels = nullptr;            ///< Null where operators must run their portable code.
  Tape* tape = nullptr;                      ///< Null unless the call in progress takes gradients.
  WarningSink* warnings = nullptr;           ///< Null unless something listens for events.
  int call_depth = 0;
};

}  // namespace rushlight::core
