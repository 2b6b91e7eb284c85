#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// The part of its base that an rl::Scatter overwrites.
struct Window {
  Layout layout;
  int64_t offset = 0;

  static Window of(const Node& scatter);
  bool covers(const Layout& base) const;
};

}  // namespace rushlight::core
