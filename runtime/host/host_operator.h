#pragma once

// Operators that the embedding program brings. Each is an effect, so it runs between regions, where no
// failed guard can make it run again, and it writes to its arguments in place.

#include <functional>
#include <map>

#include "runtime/ops/operator.h"

namespace rushlight::core {

/// Gets one value for each parameter. Several results come back as a tuple. A resulting tensor may be a view
/// of an argument, but must borrow no other memory.
using HostFunction = std::function<Value(const Schema& schema, std::span<const Value> arguments)>;

/// A script expression for the gradient of each argument that has one, by the argument's name.
using HostDerivative = std::map<std::string, std::string>;

/// Serves the models that are loaded from now on, in place of any earlier operator of this name and overload.
void register_host_operator(std::string_view schema, HostFunction function, const HostDerivative& derivative);

/// A view of one of the arguments if the tensor lies in its memory on the host, or else a copy.
TensorRef adopt_borrowed(const Tensor& borrowed, std::span<const Value> arguments);

}  // namespace rushlight::core
