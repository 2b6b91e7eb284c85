// What the passes share about calls of the host's operators.
#pragma once

#include <functional>

#include "runtime/ir/builder.h"
#include "runtime/support/error.h"

namespace rushlight::core {

/// Gets the value under each tensor, in order, and the number of the argument that holds it.
using VisitBase = std::function<Var*(Var* base, size_t argument)>;

/// Builds the node's arguments anew before it, with their views and containers, over the bases that
/// `replace` gives.
Vars rebuild_arguments(Node& call, const VisitBase& replace);

/// The region could fail after a host's operator has run, and would then run it again.
class HostCallAtRisk : public Error {
 public:
  using Error::Error;
};

/// Throws that unless all that can fail lies before the first rl::auto_functionalized. Run after
/// hoist_guards.
void check_host_calls(Graph& graph);

}  // namespace rushlight::core
