#pragma once

// Custom operators, which the embedding program registers. Each may write to its arguments in place and must
// not run twice, so a region can hold one only after the last node that can fail.

#include <functional>
#include <map>

#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Gets one value for each parameter. Several results come back as a tuple. A resulting tensor may be a view
/// of an argument, but must borrow no other memory.
using HostFunction = std::function<Value(const Schema& schema, std::span<const Value> arguments)>;

/// A script expression for the gradient of each argument that has one, by the argument's name.
using HostDerivative = std::map<std::string, std::string>;

/// Registers an operator for the models that are loaded from now on, replacing any earlier one of this name
/// and overload. `shape`, unless empty, is a script expression that gives tensors with the sizes and dtypes
/// of the results.
void register_host_operator(std::string_view schema, HostFunction function, const HostDerivative& derivative,
                            std::string_view shape = {});

/// Why no region can hold this Role::Host operator; empty if one can.
const std::string& why_opaque(const Operator& op);

/// Replaces a tensor that borrows the host's memory: by a view of an argument if it lies in that argument's
/// memory on the CPU, and otherwise by a copy.
TensorRef adopt_borrowed(const Tensor& borrowed, std::span<const Value> arguments);

}  // namespace rushlight::core
