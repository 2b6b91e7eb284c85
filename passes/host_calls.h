// Helpers for calls of custom operators (Role::Host), which must run exactly once.
#pragma once

#include <functional>

#include "runtime/ir/builder.h"
#include "runtime/support/error.h"

namespace rushlight::core {

/// Called in order for each tensor in the arguments, with the base that it is a view of and the index of its
/// argument. Returns the base to use instead.
using VisitBase = std::function<Var*(Var* base, size_t argument)>;

/// Rebuilds the call's arguments just before it, with the same views and containers, over the bases that
/// `replace` returns.
Vars rebuild_arguments(Node& call, const VisitBase& replace);

/// Thrown if a region could fail after a custom operator has run. The fallback would run the operator again.
class HostCallAtRisk : public Error {
 public:
  using Error::Error;
};

/// Throws HostCallAtRisk unless every node that can fail comes before the first rl::auto_functionalized. Run
/// after hoist_guards.
void check_host_calls(Graph& graph);

}  // namespace rushlight::core
