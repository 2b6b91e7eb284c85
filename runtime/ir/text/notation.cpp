#include "runtime/ir/text/notation.h"

#include <cmath>

#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

constexpr std::pair<std::string_view, TypeKind> plain_types[] = {
    {"Tensor", TypeKind::Tensor},
    {"int", TypeKind::Int},
    {"float", TypeKind::Float},
    {"complex", TypeKind::Complex},
    {"bool", TypeKind::Bool},
    {"str", TypeKind::String},
    {"Scalar", TypeKind::Scalar},
    {"number", TypeKind::Scalar},
    {"None", TypeKind::None},
    {"NoneType", TypeKind::None},
    {"Device", TypeKind::Device},
    {"Any", TypeKind::Any},
    {"Never", TypeKind::Never},
    {"SymInt", TypeKind::Int},
    {"ScalarType", TypeKind::Int},
    {"Layout", TypeKind::Int},
    {"MemoryFormat", TypeKind::Int},
    // Accepted so that schemas which name it can be read. No operator makes a generator.
    {"Generator", TypeKind::None}};

/// Words that PyTorch's schemas give as defaults.
constexpr std::pair<std::string_view, int> named_integers[] = {
    {"contiguous_format", 0}, {"preserve_format", 1}, {"strided", 0}, {"Mean", 1}, {"long", 4}, {"float", 6}};

constexpr int64_t longest_repeat = 64;

TypePtr named_type(TypeKind kind, std::string name) {
  auto type = std::make_shared<Type>();
  type->kind = kind;
  type->name = std::move(name);
  return type;
}

/// Members may have names, as a schema's results do.
std::vector<TypePtr> read_members(Tokens& tokens) {
  tokens.expect("(");
  std::vector<TypePtr> members;
  for (bool first = true; tokens.more_before(")", first);) {
    members.push_back(read_type(tokens));
    tokens.take(Token::Kind::Name);
  }
  return members;
}

TypePtr read_named_tuple(Tokens& tokens) {
  tokens.expect("(");
  std::vector<TypePtr> members;
  for (bool first = true; tokens.more_before(")", first);) {
    tokens.expect_name();
    tokens.expect(":");
    members.push_back(read_type(tokens));
    if (tokens.take("=")) read_literal(tokens);
  }
  return Type::tuple(std::move(members));
}

/// `(2, 3, strides=[3, 1], device=cpu)`. With a `*` for a size, the tensor is just a tensor.
TypePtr read_tensor_details(Tokens& tokens, DType dtype) {
  if (!tokens.take("(")) return Type::of(TypeKind::Tensor);
  Shape sizes;
  std::optional<Shape> strides;
  bool known = true;
  for (bool first = true; tokens.more_before(")", first);) {
    if (tokens.take("*")) {
      known = false;
    } else if (tokens.take("strides")) {
      tokens.expect("=");
      strides = read_literal(tokens).shape();
    } else if (tokens.take(Token::Kind::Name)) {
      while (!tokens.at(",") && !tokens.at(")") && !tokens.at(Token::Kind::End)) tokens.next();
    } else {
      sizes.push_back(read_literal(tokens).integer());
    }
  }
  if (!known) return Type::of(TypeKind::Tensor);
  Layout layout = Layout::contiguous(dtype, std::move(sizes));
  if (strides) layout.strides = *strides;
  if (layout.strides.size() != layout.sizes.size()) tokens.reject("a tensor needs one stride for each size");
  return Type::tensor(layout);
}

TypePtr read_base_type(Tokens& tokens) {
  if (tokens.at("(")) return Type::tuple(read_members(tokens));
  const size_t offset = tokens.peek().offset;
  std::string name = tokens.expect_dotted_name();
  if (TypePtr plain = find_plain_type(name)) return plain;
  if (name == "t" || name == "t1" || name == "t2" || name == "k" || name == "v") {
    return named_type(TypeKind::Variable, std::move(name));
  }
  if (name == "Union" || name == "Future") return Type::one_of(read_members(tokens));
  if (name == "NamedTuple") return read_named_tuple(tokens);
  if (name == "Dict") {
    const std::vector<TypePtr> members = read_members(tokens);
    if (members.size() != 2) fail_at(tokens.source(), offset, "Dict takes a key type and a value type");
    return Type::dict(members[0], members[1]);
  }
  for (const DType dtype : all_dtypes) {
    if (name == ir_name_of(dtype)) return read_tensor_details(tokens, dtype);
  }
  if (name.starts_with("__torch__.") || name == "Module") return named_type(TypeKind::Class, std::move(name));
  // PyTorch leaves the constants that name functions in a graph whose calls it has inlined.
  if (name == "Function") return Type::of(TypeKind::Never);
  fail_at(tokens.source(), offset, fmt::format("unknown type '{}'", name));
}

void read_alias_mark(Tokens& tokens, Parameter& parameter) {
  while (!tokens.take(")")) {
    if (tokens.at(Token::Kind::End)) tokens.expected("')'");
    parameter.written |= tokens.next().text == "!";
  }
}

Values read_literals(Tokens& tokens, std::string_view closer) {
  const Nesting nesting;
  Values items;
  for (bool first = true; tokens.more_before(closer, first);) items.push_back(read_literal(tokens));
  return items;
}

Value read_unsigned(Tokens& tokens) {
  if (tokens.take("inf")) return HUGE_VAL;
  if (tokens.take("nan")) return std::nan("");
  if (tokens.take("infj")) return ComplexNumber{0, HUGE_VAL};
  if (tokens.take("nanj")) return ComplexNumber{0, std::nan("")};
  return tokens.expect(Token::Kind::Number, "a literal").value;
}

/// `-2`, or `1.5-2.j`.
Value read_number(Tokens& tokens) {
  Value first = tokens.take("-") ? negated(read_unsigned(tokens)) : read_unsigned(tokens);
  if (!tokens.at("+") && !tokens.at("-")) return first;
  const bool is_negative = tokens.next().text == "-";
  const Value second = read_unsigned(tokens);
  if (!first.is_number() || second.is_number()) tokens.reject("a complex number is written as 1.5-2.j");
  return ComplexNumber{first.real(), is_negative ? -second.complex().imag : second.complex().imag};
}

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      result += {'\\', c};
    } else if (c == '\n') {
      result += "\\n";
    } else if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      result += fmt::format("\\{:03o}", int{c});
    } else {
      result += c;
    }
  }
  return result + '"';
}

std::string items_text_of(const Value& sequence) {
  const Nesting nesting;
  std::string text;
  for (const Value& item : children_of(sequence)) text += (text.empty() ? "" : ", ") + literal_text_of(item);
  return text;
}

}  // namespace

TypePtr find_plain_type(std::string_view name) {
  for (const auto& [known, kind] : plain_types) {
    if (known == name) return Type::of(kind);
  }
  return nullptr;
}

TypePtr read_type(Tokens& tokens, Parameter& parameter) {
  const Nesting nesting;
  TypePtr type = read_base_type(tokens);
  while (true) {
    if (tokens.take("(")) {
      read_alias_mark(tokens, parameter);
    } else if (tokens.take("?")) {
      type = Type::optional(type);
    } else if (tokens.take("[")) {
      if (type->is(TypeKind::Tensor) && tokens.take("Undefined")) {
        tokens.expect("]");
        type = Type::gradient(false);
        continue;
      }
      if (!tokens.at("]"))
        parameter.repeat = static_cast<int>(std::min(read_unsigned(tokens).integer(), longest_repeat));
      tokens.expect("]");
      type = Type::list(type);
    } else {
      return type;
    }
  }
}

TypePtr read_type(Tokens& tokens) {
  Parameter ignored;
  return read_type(tokens, ignored);
}

Value read_literal(Tokens& tokens) {
  if (tokens.at(Token::Kind::String)) return tokens.next().value;
  if (tokens.take("[")) return make_list(read_literals(tokens, "]"));
  if (tokens.take("(")) return make_tuple_value(read_literals(tokens, ")"));
  // PyTorch spells an empty list so.
  if (tokens.take("annotate")) {
    while (!tokens.take(")")) {
      if (tokens.next().kind == Token::Kind::End) tokens.expected("')'");
    }
    return make_list();
  }
  if (tokens.take("None")) return {};
  if (tokens.take("True")) return true;
  if (tokens.take("False")) return false;
  for (const auto& [name, integer] : named_integers) {
    if (tokens.take(name)) return integer;
  }
  return read_number(tokens);
}

Value negated(const Value& number) {
  if (number.is(Value::Tag::Complex)) return ComplexNumber{-number.complex().real, -number.complex().imag};
  if (number.is(Value::Tag::Float)) return -number.real();
  return -static_cast<uint64_t>(number.integer());
}

std::string literal_text_of(const Value& value) {
  switch (value.tag()) {
    case Value::Tag::None: return "None";
    case Value::Tag::Bool: return value.boolean() ? "True" : "False";
    case Value::Tag::Int: return std::to_string(value.integer());
    case Value::Tag::Float: {
      const std::string text = fmt::format("{}", value.real());
      return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
    }
    case Value::Tag::Complex: {
      const auto [real, imag] = value.complex();
      return fmt::format("{}{}{}j", literal_text_of(real), std::signbit(imag) ? '-' : '+',
                         literal_text_of(std::fabs(imag)));
    }
    case Value::Tag::Device: return quoted(to_text(value));
    case Value::Tag::String: return quoted(value.string());
    case Value::Tag::Tuple:
      return fmt::format("({}{})", items_text_of(value), children_of(value).size() == 1 ? "," : "");
    case Value::Tag::List: return fmt::format("[{}]", items_text_of(value));
    case Value::Tag::Tensor: return "<Tensor>";
    case Value::Tag::Dict: return "<Dict>";
    case Value::Tag::Object: return "<Object>";
    default: return "<Unknown>";
  }
}

}  // namespace rushlight::core
