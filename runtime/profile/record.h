#pragma once

#include <mutex>

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Remembers the first few different things that it is shown, by their hashes.
class Variety {
 public:
  void see(size_t hash);
  /// Two values are often one change of setting, or a first call that sets things up. Three are a pattern.
  bool is_restless() const { return seen_.size() == limit; }
  bool varies() const { return seen_.size() > 1; }

 private:
  static constexpr size_t limit = 3;
  SmallVector<size_t, limit> seen_;
};

/// All that one profile node has seen. Facts only ever merge towards "varies".
struct Observations {
  uint64_t runs = 0;
  uint64_t nones = 0;
  uint64_t undefined = 0;
  uint64_t trues = 0;

  /// The latest tensor's layout, and how its parts have changed.
  std::optional<Layout> layout;
  Variety dtypes, sizes, strides;
  /// Of tensors' storages; zero for all that are not frozen.
  Variety identities;
  /// Of numbers and strings, and of lists and tuples of them.
  Variety values;
  Variety lengths;
  /// The latest of those, if it is a single one.
  Value latest;

  void add(const Value& value);
  uint64_t present() const { return runs - nones; }
};

/// The payload of prim::profile and prim::profile_ivalue. Clones record into it from many threads.
class Record final : public Payload {
 public:
  /// For a node without an input.
  void count_run();
  void observe(const Value& value);
  Observations observations() const;
  std::string summary() const override;

 private:
  mutable std::mutex mutex_;
  Observations observations_;
};

/// What was recorded of a value by the profile node that takes it; nothing if there is none.
Observations observations_of(const Var& var);
/// How often the block ran while it was profiled; nothing if it was not.
std::optional<uint64_t> runs_of(const Block& block);

inline bool is_profile(const Node& node) {
  return node.is(NodeKind::Profile) || node.is(NodeKind::ProfileValue);
}

}  // namespace rushlight::core
