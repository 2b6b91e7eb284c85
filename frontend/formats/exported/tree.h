#pragma once

#include "frontend/formats/exported/json.h"
#include "frontend/script/writer.h"

namespace rushlight::core::exported {

/// How flat inputs or outputs nest in tuples, lists and dicts. A class with named fields counts as a dict.
struct Tree {
  enum class Kind : uint8_t { Leaf, Tuple, List, Dict };

  /// From the text of an `in_spec` or `out_spec`, and the program's table of named tuples.
  static Tree parse(std::string_view text, const std::optional<Json>& named_tuples);

  /// The position of the child that has this key, field name or index.
  std::optional<size_t> position_of(const Value& key) const;
  size_t leaf_count() const;
  /// These two consume one item of `leaves` for each leaf of the tree. An input list has a fixed length, so
  /// with `for_input` it is typed as a tuple.
  TypePtr type(std::span<const TypePtr>& leaves, bool for_input) const;
  Var* assemble(Writer& writer, std::span<Var* const>& leaves) const;

  Kind kind = Kind::Leaf;
  std::vector<Tree> children;
  Values keys;  ///< A dict's keys, or a named tuple's fields.
};

}  // namespace rushlight::core::exported
