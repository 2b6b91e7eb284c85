#pragma once

#include "runtime/ir/type.h"

namespace rushlight::core {

/// Fits a value from outside the program to a type, or gives nothing if it cannot. Numbers widen,
/// tuples and lists stand for each other, a string may name a device, and a plain tuple or value
/// becomes a named tuple or an enum member. A container that already fits keeps its identity.
std::optional<Value> coerce(const Value& value, const TypePtr& type);

/// Reads "cpu", "cuda" or "cuda:1".
std::optional<Device> parse_device(std::string_view text);

}  // namespace rushlight::core
