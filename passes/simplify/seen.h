#pragma once

#include "runtime/kernel/lowered_nodes.h"

// Helpers for the passes that look through the views and copies of a functional graph.

namespace rushlight::core {

/// A value's elements, as a view shows them or as they are.
struct Seen {
  Var* base;
  Window window;

  static Seen of(Var* value);
};

Var* add_view(Var* base, const SymbolicLayout& layout, Size offset, Node& position);

/// Looks back through a few plain copies.
const Var* first_with_contents_of(const Var* value);

}  // namespace rushlight::core
