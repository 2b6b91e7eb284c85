#pragma once

#include "runtime/ir/type.h"

// libtorch keeps the weights of quantized and mobile layers in C++ objects, which archives name as
// `__torch__.torch.classes.*`. Here each is a named tuple of plain tensors and numbers, so the compiler sees
// through it. The operator library makes and reads them.

namespace rushlight::core {

inline constexpr std::string_view native_class_prefix = "__torch__.torch.classes.";

/// By the name that the operator library uses. Null if there is none.
TypePtr find_packed_type(std::string_view name);

struct NativeClass {
  TypePtr type;
  /// The operator that makes one from its pickled state. It has an overload for each form of the state.
  std::string_view restore;
};

/// By the qualified name in an archive. Nothing for a script class. Refuses a native class that is unknown.
std::optional<NativeClass> find_native_class(std::string_view path);

}  // namespace rushlight::core
