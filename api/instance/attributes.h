#pragma once

#include <map>
#include <vector>

#include "runtime/ir/type.h"
#include "runtime/value/containers.h"

// The host's view of the attributes under a module.

namespace rushlight::core {

struct Attribute {
  std::string name;  ///< Dotted.
  Object* owner;
  size_t slot;

  const Type::Field& field() const { return owner->type()->fields[slot]; }
  const Value& value() const { return owner->get(slot); }
};

bool is_module(const Value& value);

/// Those of `root` and of its submodules, in order. A shared submodule is visited once.
std::vector<Attribute> list_attributes(const Value& root);

Attribute find_attribute(const Value& root, std::string_view dotted_name);

/// A deep copy in which nothing is frozen. Weights share their bytes until either side writes.
Value snapshot_of(const Value& value);

/// Applies the host's updates to attributes. An attribute stays frozen through its first few updates, and
/// then thaws. A weight that is replaced once should be packed again, but one that is set for every call or
/// in every clone should not cause a compilation each time.
class AttributeWriter {
 public:
  explicit AttributeWriter(std::shared_ptr<Epoch> epoch) : epoch_(std::move(epoch)) {}

  /// Updates are counted over all clones.
  void share_counts_with(const AttributeWriter& parent) { updates_ = parent.updates_; }

  /// Checks the type and copies the data.
  void write(const Attribute& attribute, const Value& value);

 private:
  struct Updates {
    std::mutex mutex;
    std::map<std::pair<uint64_t, size_t>, uint64_t> counts;  // By an object's identity and a slot.
  };

  uint64_t count_update(const Attribute& attribute) const;
  void overwrite(const Tensor& target, const Tensor& source, bool stays_constant) const;
  void rebind(const Attribute& attribute, const Value& value, bool stays_constant) const;

  std::shared_ptr<Epoch> epoch_;
  std::shared_ptr<Updates> updates_ = std::make_shared<Updates>();
};

}  // namespace rushlight::core
