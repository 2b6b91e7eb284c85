#pragma once

#include "api/eager/placement.h"

namespace rushlight::core {

/// A module as it is at one time, for repeating the calls that were made then. It copies the objects and
/// containers, and shares the tensors' elements.
class StateView final : public Counted {
 public:
  struct Held {
    TensorRef original;
    TensorRef alias;  ///< What the copy holds.
    uint64_t version;
    bool is_marked;
  };

  StateView(const Value& module, const Epoch& epoch);

  /// Whether the module is still the same.
  bool is_current(const Epoch& epoch) const;
  /// Whether the copy's tensors still have their elements.
  bool is_intact() const;

  const Value& copy() const { return copy_; }
  const std::vector<Held>& tensors() const { return tensors_; }
  bool has_leaves() const { return has_leaves_; }

 private:
  /// A container that can change without the epoch's changing.
  struct Watched {
    Value container;
    Values items;
    Values keys;
  };

  Value copy_of(const Value& value, std::unordered_map<const Counted*, Value>& copies);

  const uint64_t epoch_;
  Value copy_;
  std::vector<Held> tensors_;
  std::vector<Watched> watched_;
  bool has_leaves_ = false;
};

}  // namespace rushlight::core
