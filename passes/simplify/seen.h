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

/// The tensor of which this is a copy in another dtype, with the same strides.
std::optional<Seen> converted_from(const Var& tensor);

/// A copy of the whole tensor in another dtype, with the same strides.
Var* add_conversion(Var* tensor, DType dtype, Node& position);

/// Makes a product read the same window of a base with another dtype. Returns the node that has replaced it.
Node& read_operand_from(Node& product, size_t side, Var* base, Size shift = 0);

/// Looks back through a few plain copies.
const Var* first_with_contents_of(const Var* value);

}  // namespace rushlight::core
