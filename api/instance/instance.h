#pragma once

#include <deque>
#include <mutex>

#include "api/include/rushlight/rushlight.hpp"
#include "api/instance/attributes.h"
#include "api/instance/lasting_tape.h"
#include "frontend/formats/input.h"
#include "frontend/program/program.h"
#include "profiler/engine.h"

namespace rushlight::core {

/// A method that the host can call. Clones share it.
class Entry {
 public:
  Entry(const Function& function, Engine& engine) : function_(function), engine_(engine) {}

  const std::string& name() const { return function_.schema().name; }
  /// The parameters, without `self`.
  std::span<const Parameter> parameters() const {
    return std::span(function_.schema().parameters).subspan(1);
  }
  std::string signature() const;
  Method& method() const;
  const Function& function() const { return function_; }
  const Graph& graph() const { return function_.graph(); }
  /// True for a backward graph. The host passes None for an undefined tensor.
  bool takes_undefined_tensors() const;

 private:
  const Function& function_;
  Engine& engine_;
  mutable std::atomic<Method*> method_{nullptr};
  mutable std::atomic<bool> is_known_as_backward_{false};
};

class Monitor;

/// What the interfaces add to the host's options.
struct LoadExtras {
  Watcher* watcher = nullptr;
  std::vector<CustomPass> passes{};
  bool explains = false;
};

/// Stats, and the counters that are newer. Stats itself cannot grow without breaking compiled hosts.
struct AllStats : Stats {
  uint64_t compiled_calls = 0;
};

/// One copy of a model's state. The C++ interface, Python and the command are all built on it. Every function
/// takes the instance's lock, its *turn*, unless noted otherwise. Methods are run through Call.
class Instance {
 public:
  /// The lock is recursive, so a binding may take it first in its own way, and then use the instance as
  /// usual.
  using Turn = std::unique_lock<std::recursive_mutex>;

  static std::shared_ptr<Instance> load(const Input& input, const Options& options, LoadExtras extras = {});
  std::shared_ptr<Instance> clone();
  /// An instance that takes over this one's state, to run it under other options. This one must not be called
  /// afterwards.
  std::shared_ptr<Instance> under(const Options& options);

  Turn take_turn() const { return Turn(mutex_); }
  Turn try_turn() const { return {mutex_, std::try_to_lock}; }

  /// Does not take the lock.
  void interrupt() noexcept { context_.interruption.request(); }

  // These return data that never changes, so they do not take the lock.
  const std::deque<Entry>& entries() const;
  /// Fails, listing the methods, where there is none of this name.
  const Entry& entry(std::string_view name) const;
  const std::map<std::string, std::string>& extra_files() const;
  const Toolchain& toolchain() const;

  // These wait only for the compiler's thread.
  void wait_for_compiler() const;
  std::string graph_text(const Entry& entry, std::string_view stage) const;

  void save_profile(const std::string& path) const;
  /// The bytes of a TorchScript archive with the present state.
  std::string archive(const std::map<std::string, std::string>& extra_files);
  void save(const std::string& path);

  void train(bool on);
  /// These return snapshots, which later calls do not change.
  std::vector<std::pair<std::string, TensorRef>> parameters() const;
  Value get_attribute(std::string_view name) const;
  void set_attribute(std::string_view name, const Value& value);
  /// The results point into the state, so the caller must hold the lock.
  std::vector<Attribute> attributes() const { return list_attributes(root_); }

  RngState rng_state() const;
  void set_rng_state(RngState state);
  uintptr_t cuda_stream() const;
  void set_cuda_stream(uintptr_t stream);
  AllStats stats() const;
  std::vector<std::string> missing_operators() const;

 private:
  friend class Call;
  friend class SharedModule;
  struct Code;

  Instance(std::shared_ptr<Code> code, std::shared_ptr<Epoch> epoch, uint64_t seed);
  void load_profile(const std::string& path);
  Engine& engine() const;
  const std::shared_ptr<Program>& program() const;

  std::shared_ptr<Code> code_;
  Monitor& monitor_;
  std::shared_ptr<Epoch> epoch_;
  Context context_;
  Value root_;
  AttributeWriter writer_;
  LastingTape tape_;
  uint64_t clone_count_ = 0;
  bool is_in_a_call_ = false;
  mutable std::recursive_mutex mutex_;
};

/// The counters under the names that Python and the command show.
inline constexpr std::pair<const char*, uint64_t AllStats::*> stats_by_name[] = {
    {"calls", &Stats::calls},
    {"optimized_calls", &Stats::optimized_calls},
    {"compiled_calls", &AllStats::compiled_calls},
    {"guard_failures", &Stats::guard_failures},
    {"versions", &Stats::versions},
    {"kernel_launches", &Stats::kernel_launches},
    {"interpreted_ops", &Stats::interpreted_ops},
    {"host_fallbacks", &Stats::host_fallbacks},
    {"allocations", &Stats::allocations},
    {"saved_bytes", &Stats::saved_bytes},
};

}  // namespace rushlight::core
