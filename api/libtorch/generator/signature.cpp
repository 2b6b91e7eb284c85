#include "api/libtorch/generator/signature.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Text = std::optional<std::string>;

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool is_optional(const Type& type) {
  return type.is(TypeKind::Union) && type.parts.size() == 2 && type.parts[1]->is(TypeKind::None);
}

bool mentions_tensor(const TypePtr& type) {
  return type->is(TypeKind::Tensor) || std::ranges::any_of(type->parts, mentions_tensor);
}

/// A schema has plain ints for these, so the parameter's name tells them apart.
std::string int_type(std::string_view name) {
  if (name.ends_with("dtype")) return "ScalarType";
  return name == "memory_format" ? "MemoryFormat" : name == "layout" ? "Layout" : "int64_t";
}

Text plain_type(const Type& type, std::string_view name) {
  switch (type.kind) {
    case TypeKind::Tensor: return "Tensor";
    case TypeKind::Scalar: return "Scalar";
    case TypeKind::Int: return int_type(name);
    case TypeKind::Float: return "double";
    case TypeKind::Bool: return "bool";
    default: return std::nullopt;
  }
}

Text parameter_type(const Type& type, std::string_view name) {
  if (name == "generator") return "const optional<Generator>&";
  const bool may_be_none = is_optional(type);
  const Type& present = may_be_none ? *type.parts[0] : type;
  if (present.is(TypeKind::List)) {
    const Type& item = *present.parts[0];
    if (is_optional(item) && item.parts[0]->is(TypeKind::Tensor) && !may_be_none)
      return "const List<optional<Tensor>>&";
    const Text plain = item.is(TypeKind::Bool) ? std::nullopt : plain_type(item, "");
    return plain ? Text(fmt::format("{}ArrayRef<{}>", may_be_none ? "Optional" : "", *plain)) : std::nullopt;
  }
  Text plain = present.is(TypeKind::String) ? "string_view" : plain_type(present, name);
  if (plain && may_be_none) plain = fmt::format("optional<{}>", *plain);
  const bool is_large = present.is(TypeKind::Tensor) || present.is(TypeKind::Scalar);
  return plain && is_large ? fmt::format("const {}&", *plain) : plain;
}

Text result_type(const Type& type) {
  if (type.is(TypeKind::None)) return "void";
  if (!type.is(TypeKind::List) && !type.is(TypeKind::Tuple)) return plain_type(type, "");
  std::vector<std::string> parts;
  for (const TypePtr& part : type.parts) {
    const Text text = result_type(*part);
    if (!text) return std::nullopt;
    parts.push_back(*text);
  }
  return fmt::format("::std::{}<{}>", type.is(TypeKind::List) ? "vector" : "tuple", fmt::join(parts, ", "));
}

std::string literal_of(const Value& value, const std::string& type) {
  using enum Value::Tag;
  if (value.is_none()) return "{}";
  if (value.is(Bool)) return value.boolean() ? "true" : "false";
  if (value.is(String)) return fmt::format("{:?}", value.string());
  if (value.is(Float) && std::isinf(value.real()))
    return fmt::format("{}::std::numeric_limits<double>::infinity()", value.real() < 0 ? "-" : "");
  if (value.is(Float)) return fmt::format("{:#}", value.real());
  if (value.is(Int)) {
    for (const char* kind : {"ScalarType", "MemoryFormat", "Layout"}) {
      if (type.find(kind) != std::string::npos) return fmt::format("{}({})", kind, value.integer());
    }
    return std::to_string(value.integer());
  }
  std::vector<std::string> items;
  for (const Value& item : children_of(value)) items.push_back(literal_of(item, ""));
  // Empty braces would mean None.
  if (items.empty() && type.starts_with("Optional")) return type.substr(std::size("Optional") - 1) + "()";
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

/// The signature without one parameter, which takes its default.
CppSignature without(CppSignature signature, size_t index) {
  const CppSignature::Parameter parameter = signature.parameters[index];
  std::ranges::replace(signature.operands, parameter.name,
                       parameter.default_value == "{}" ? "nullopt" : parameter.default_value);
  signature.parameters.erase(signature.parameters.begin() + static_cast<ptrdiff_t>(index));
  return signature;
}

}  // namespace

std::vector<CppSignature> CppSignature::overloads() const {
  const auto position_of = [this](std::string_view wanted) -> size_t {
    return std::ranges::find(parameters, wanted, &Parameter::name) - parameters.begin();
  };
  // In C++, `stable` comes before the dimension or not at all.
  if (const size_t stable = position_of("stable"), dim = position_of("dim");
      dim < stable && stable < parameters.size()) {
    CppSignature first = *this;
    first.parameters[stable].default_value.clear();
    const auto at = [&](size_t index) { return first.parameters.begin() + static_cast<ptrdiff_t>(index); };
    std::rotate(at(dim), at(stable), at(stable + 1));
    return {without(*this, stable), first};
  }
  // The options may follow at once, wherever the other parameters are left to their defaults.
  std::vector<CppSignature> all{*this};
  CppSignature shorter = *this;
  for (size_t options = position_of("options");
       has_options && options > 0 && !parameters[options - 1].default_value.empty(); --options) {
    all.push_back(shorter = without(shorter, options - 1));
    for (size_t index = 0; index < options; ++index) all.back().parameters[index].default_value.clear();
  }
  return all;
}

std::optional<CppSignature> CppSignature::of(const Schema& schema) {
  const auto& given = schema.parameters;
  const TypePtr returned = result_of(schema);
  const Text result = result_type(*returned);
  const bool takes_tensor = std::ranges::any_of(given, mentions_tensor, &core::Parameter::type);
  if (schema.variadic || !result || !(takes_tensor || mentions_tensor(returned))) return std::nullopt;
  CppSignature signature;
  signature.name = schema.name.substr(schema.name.find("::") + 2);
  signature.result = *result;
  signature.has_options =
      *result == "Tensor" && std::ranges::count(given, "pin_memory", &core::Parameter::name) > 0;
  bool has_placed_options = false;
  for (const core::Parameter& parameter : given) {
    const std::string& name = parameter.name;
    if (signature.has_options &&
        is_one_of(name, {"dtype", "layout", "device", "pin_memory", "requires_grad"})) {
      if (!parameter.default_value) return std::nullopt;
      if (!std::exchange(has_placed_options, true))
        signature.parameters.push_back({"TensorOptions", "options", "{}"});
      const std::string otherwise = literal_of(*parameter.default_value, name == "dtype" ? "ScalarType" : "");
      const bool is_none = parameter.default_value->is_none();
      signature.operands.push_back(name != "dtype" ? (is_none ? "nullopt" : otherwise)
                                   : is_none       ? "dtype_in(options)"
                                             : fmt::format("dtype_in(options).value_or({})", otherwise));
      continue;
    }
    const Text type = parameter_type(*parameter.type, name);
    if (!type || (parameter.written && !parameter.type->is(TypeKind::Tensor))) return std::nullopt;
    signature.operands.push_back(name);
    if (name == "out") {
      if (signature.has_options || *result != "Tensor") return std::nullopt;
      signature.name += "_out";
      signature.parameters.insert(signature.parameters.begin(), {"const Tensor&", signature.target = name});
    } else {
      signature.parameters.push_back(
          {*type, name, parameter.default_value ? literal_of(*parameter.default_value, *type) : ""});
    }
  }
  const std::string& name = signature.name;
  const bool is_in_place =
      name.ends_with("__") ? name.starts_with("__i") && name != "__invert__" : name.ends_with('_');
  if (is_in_place && *result == "Tensor" && given[0].type->is(TypeKind::Tensor))
    signature.target = given[0].name;
  if (!signature.target.empty()) signature.result = "Tensor&";
  // In C++, only the last parameters can have defaults.
  bool may_have_default = true;
  for (auto parameter = signature.parameters.rbegin(); parameter != signature.parameters.rend();
       ++parameter) {
    may_have_default &= !parameter->default_value.empty();
    if (!may_have_default) parameter->default_value.clear();
  }
  return signature;
}

}  // namespace rushlight::core
