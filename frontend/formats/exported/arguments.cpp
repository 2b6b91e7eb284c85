#include "frontend/formats/exported/arguments.h"

#include <algorithm>

#include "runtime/ir/coerce.h"

namespace rushlight::core::exported {
namespace {

/// The tag of each kind of list, with that of its items.
constexpr std::pair<std::string_view, std::string_view> list_tags[] = {
    {"as_tensors", "as_tensor"}, {"as_optional_tensors", "as_optional_tensor"},
    {"as_ints", "as_int"},       {"as_sym_ints", "as_sym_int"},
    {"as_floats", "as_float"},   {"as_sym_floats", "as_sym_float"},
    {"as_bools", "as_bool"},     {"as_sym_bools", "as_sym_bool"},
    {"as_strings", "as_string"}, {"as_nested_tensors", "as_tensors"},
    {"as_int_lists", "as_ints"}, {"as_float_lists", "as_floats"}};

constexpr std::pair<std::string_view, TypeKind> leaf_tags[] = {
    {"as_tensor", TypeKind::Tensor}, {"as_int", TypeKind::Int},         {"as_sym_int", TypeKind::Int},
    {"as_float", TypeKind::Float},   {"as_sym_float", TypeKind::Float}, {"as_bool", TypeKind::Bool},
    {"as_sym_bool", TypeKind::Bool}, {"as_string", TypeKind::String}};

template <class Meaning, size_t size>
const Meaning* look_up(const std::pair<std::string_view, Meaning> (&table)[size], std::string_view tag) {
  const auto* row = std::ranges::find(table, tag, &std::pair<std::string_view, Meaning>::first);
  return row != std::end(table) ? &row->second : nullptr;
}

TypePtr type_of_tag(std::string_view tag) {
  if (const std::string_view* item = look_up(list_tags, tag)) return Type::list(type_of_tag(*item));
  const TypeKind* kind = look_up(leaf_tags, tag);
  return kind != nullptr ? Type::of(*kind) : Type::optional(Type::of(TypeKind::Tensor));
}

Value read_device(const Json& json) {
  const std::optional<Json> index = json.find("index");
  const std::string name = json["type"].text() + (index ? fmt::format(":{}", index->integer()) : "");
  const std::optional<Device> device = parse_device(name);
  if (!device) refuse("the device {:?} is unknown; export the model on the CPU", name);
  return *device;
}

Value read_memory_format(const Json& code) {
  constexpr int by_exported_code[] = {0, 0, 2, 3, 1};
  if (code.integer() < 1 || code.integer() > 4) fail("{} is no memory format", code.integer());
  return by_exported_code[code.integer()];
}

Value read_literal(std::string_view tag, const Json& json) {
  constexpr int strided = 7;
  if (tag == "as_none") return {};
  if (tag == "as_int") return json.integer();
  if (tag == "as_float") return json.real();
  if (tag == "as_bool") return json.boolean();
  if (tag == "as_string") return json.text();
  if (tag == "as_complex") return ComplexNumber{json["real"].real(), json["imag"].real()};
  if (tag == "as_scalar_type") return static_cast<int>(read_dtype(json));
  if (tag == "as_memory_format") return read_memory_format(json);
  if (tag == "as_device") return read_device(json);
  if (tag == "as_layout" && json.integer() == strided) return 0;
  if (tag == "as_layout") refuse("sparse tensors are not supported; export the model with dense ones");
  if (tag == "as_custom_obj") refuse("objects of libtorch's native classes are not supported");
  refuse("an argument of the kind {:?} is not supported here", tag);
}

Argument read_tagged(std::string_view tag, const Json& json) {
  if (tag == "as_tensor") return {Argument::Kind::Name, type_of_tag(tag), {}, json["name"].text()};
  if (const std::string_view* item_tag = look_up(list_tags, tag)) {
    Argument list{Argument::Kind::List, type_of_tag(tag)};
    for (const Json& item : json.items()) list.items.push_back(read_tagged(*item_tag, item));
    return list;
  }
  if (tag == "as_optional_tensor" || (tag.starts_with("as_sym_") && look_up(leaf_tags, tag) != nullptr)) {
    const auto [inner_tag, inner] = json.choice();
    if (inner_tag == "as_name") return {Argument::Kind::Name, type_of_tag(tag), {}, inner.text()};
    if (inner_tag == "as_tensor" || inner_tag == "as_int") return read_tagged(inner_tag, inner);
    const Value literal = read_literal(inner_tag, inner);
    return {Argument::Kind::Literal, type_of(literal), literal};
  }
  if (tag == "as_int" && json.is_wide_integer())
    return {Argument::Kind::WideInteger, type_of_tag(tag), json.real(), {}, {}, json.unsigned_integer()};
  const Value literal = read_literal(tag, json);
  return {Argument::Kind::Literal, type_of(literal), literal};
}

}  // namespace

Argument read_argument(const Json& json) {
  const auto [tag, contents] = json.choice();
  return read_tagged(tag, contents);
}

std::vector<Argument> read_arguments(const Json& list) {
  std::vector<Argument> arguments;
  for (const Json& item : list.items()) arguments.push_back(read_argument(item));
  return arguments;
}

DType read_dtype(const Json& code) {
  // An export numbers dtypes in its own way. Its first codes are one higher than script's.
  constexpr std::pair<int, DType> later_codes[] = {{13, DType::BF16},   {28, DType::U16}, {29, DType::F8E4M3},
                                                   {30, DType::F8E5M2}, {34, DType::U32}, {35, DType::U64}};
  for (const auto& [own, dtype] : later_codes) {
    if (code.integer() == own) return dtype;
  }
  for (const DType dtype : all_dtypes) {
    if (dtype <= DType::Bool && code.integer() == static_cast<int>(dtype) + 1) return dtype;
  }
  refuse("it uses a dtype that is not supported (number {}); convert it to float32 or int64", code.integer());
}

}  // namespace rushlight::core::exported
