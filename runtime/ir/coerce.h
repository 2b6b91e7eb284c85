#pragma once

#include "runtime/ir/type.h"

namespace rushlight::core {

/// Converts a value from the host to a script type, or gives nothing if it cannot. Numbers widen, tuples and
/// lists convert to each other, a string may name a device, and a plain tuple or value becomes a named tuple
/// or an enum member. A container that needs no conversion is returned itself, not copied.
std::optional<Value> coerce(const Value& value, const TypePtr& type);

/// Reads "cpu", "cuda" or "cuda:1".
std::optional<Device> parse_device(std::string_view text);

}  // namespace rushlight::core
