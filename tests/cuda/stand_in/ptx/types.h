#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace stand_in::ptx {

/// A fundamental type. The kinds are the letters that PTX writes.
struct Type {
  enum Kind : char { Bits = 'b', Unsigned = 'u', Signed = 's', Float = 'f', Predicate = 'p' };
  Kind kind;
  unsigned bits;

  bool operator==(const Type&) const = default;
  bool is_integer() const { return kind == Unsigned || kind == Signed; }
  unsigned bytes() const { return bits / 8; }
  std::string name() const {
    return kind == Predicate ? ".pred" : std::string{'.', kind} + std::to_string(bits);
  }
};

constexpr Type pred{Type::Predicate, 1}, b32{Type::Bits, 32}, u32{Type::Unsigned, 32},
    u64{Type::Unsigned, 64};

/// `name` has its leading dot.
inline std::optional<Type> type_named(std::string_view name) {
  if (name == ".pred") return pred;
  if (name.size() < 3 || name[0] != '.' || name == ".f8") return std::nullopt;
  if (std::string_view("busf").find(name[1]) == std::string_view::npos) return std::nullopt;
  unsigned bits = 8;
  for (const std::string_view digits : {"8", "16", "32", "64"}) {
    if (name.substr(2) == digits) return Type{static_cast<Type::Kind>(name[1]), bits};
    bits *= 2;
  }
  return std::nullopt;
}

/// Only ld, st and cvt take registers that are wider than the instruction's type.
enum class Width { Exact, OrWider };

/// Whether a register declared as `declared` may be an operand of type `wanted`.
inline bool suits(Type declared, Type wanted, Width width) {
  if (declared == wanted) return true;
  if (declared == pred || wanted == pred) return false;
  if (width == Width::Exact ? declared.bits != wanted.bits : declared.bits < wanted.bits) return false;
  return declared.kind == Type::Bits || wanted.kind == Type::Bits ||
         (declared.is_integer() && wanted.is_integer());
}

}  // namespace stand_in::ptx
