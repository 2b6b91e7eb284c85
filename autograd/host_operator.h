#pragma once

// Operators that the embedding program brings. Each writes to its arguments in place, and must not run
// twice, so a region can only hold one past its last point of failure.

#include <functional>
#include <map>

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Gets one value for each parameter. Several results come back as a tuple. A resulting tensor may be a view
/// of an argument, but must borrow no other memory.
using HostFunction = std::function<Value(const Schema& schema, std::span<const Value> arguments)>;

/// A script expression for the gradient of each argument that has one, by the argument's name.
using HostDerivative = std::map<std::string, std::string>;

/// Serves the models that are loaded from now on, in place of any earlier operator of this name and overload.
/// `shape`, unless empty, is a script expression for tensors with the sizes and dtypes of those it returns.
void register_host_operator(std::string_view schema, HostFunction function, const HostDerivative& derivative,
                            std::string_view shape = {});

/// Why no region can hold this Role::Host operator; empty if one can.
const std::string& why_opaque(const Operator& op);

/// A view of one of the arguments if the tensor lies in its memory on the host, or else a copy.
TensorRef adopt_borrowed(const Tensor& borrowed, std::span<const Value> arguments);

}  // namespace rushlight::core
