// What the script language's own constructs need: identity, ranges, messages and exceptions.

#include <cmath>
#include <cstdio>

#include "operators/builtins/numbers.h"
#include "operators/builtins/sequences.h"
#include "operators/families.h"
#include "runtime/ir/text/tensor_text.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/support/printable.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

/// Python's `is`. Equal numbers and strings are not the same object, but equal bools are.
bool is_same(const Value& a, const Value& b) {
  const auto is_absent = [](const Value& value) {
    return value.is_none() || (value.is(Value::Tag::Tensor) && !value.is_tensor());
  };
  if (is_absent(a) || is_absent(b)) return is_absent(a) && is_absent(b);
  if (a.is(Value::Tag::Bool)) return identical(a, b);
  return !a.is(Value::Tag::Size) && a.counted() != nullptr && a.counted() == b.counted();
}

template <bool wanted>
Value has_identity(const Args& args) {
  return is_same(args[0], args[1]) == wanted;
}

Value format_text(const Args& args) {
  std::string_view rest = args[0].string();
  std::string text;
  size_t next = 1;
  for (size_t hole = rest.find("{}"); hole != std::string_view::npos; hole = rest.find("{}")) {
    if (next == args.values.size()) fail("too few arguments for the format string {}", describe(args[0]));
    text.append(rest.substr(0, hole)).append(script_text(args[next++]));
    rest.remove_prefix(hole + 2);
  }
  return text.append(rest);
}

Value print_line(const Args& args) {
  std::string line;
  for (const Value& value : args.values) line.append(script_text(value)).push_back(' ');
  if (!line.empty()) line.pop_back();
  line.push_back('\n');
  if (is_terminal(stdout)) line = printable(line);
  std::fwrite(line.data(), 1, line.size(), stdout);
  std::fflush(stdout);
  return {};
}

Value raise_exception(const Args& args) {
  if (args[1].is_none()) fail("{}", args[0].string());
  const std::string& type = args[1].string();
  fail("{}: {}", type.substr(type.rfind('.') + 1), args[0].string());
}

Value unwrap_optional(const Args& args) {
  if (args[0].is_none()) fail("a value that must be present is None");
  return args[0];
}

Value hash_value(const Args& args) {
  const Value& value = args[0];
  if (value.is(Value::Tag::List) || value.is(Value::Tag::Dict) || value.is(Value::Tag::Object))
    fail("{} cannot be hashed", name_of(value.tag()));
  if (value.is(Value::Tag::Float)) return std::hash<double>{}(value.real());
  if (value.is(Value::Tag::String)) return std::hash<std::string>{}(value.string());
  return value.is_none() ? 0 : value.is_number() ? value.integer() : static_cast<int64_t>(hash_of(value));
}

Value do_nothing(const Args& /*args*/) { return {}; }

}  // namespace

void declare_language(Declarations& declarations) {
  declarations.add("__is__(t1 self, t obj) -> bool", Role::Pure, has_identity<true>, has_identity<true>);
  declarations.add("__isnot__(t1 self, t obj) -> bool", Role::Pure, has_identity<false>, has_identity<false>);
  declarations.add_infallible("__not__(bool self) -> bool", Role::Pure,
                              [](const Args& args) -> Value { return !args[0].boolean(); });
  declarations.add("__range_length(int lo, int hi, int step) -> int", Role::Pure,
                   [](const Args& args) -> Value {
                     return range_length(args[0].integer(), args[1].integer(), args[2].integer());
                   });
  declarations.add_infallible(
      "__derive_index(int index, int start, int step) -> int", Role::Pure, [](const Args& args) -> Value {
        return wrapping_add(args[1].integer(), wrapping_mul(args[0].integer(), args[2].integer()));
      });

  declarations.add("mathremainder(Scalar a, Scalar b) -> float", Role::Pure,
                   [](const Args& args) -> Value { return std::remainder(args[0].real(), args[1].real()); });
  declarations.add("_unwrap_optional(t? optional) -> t", Role::Pure, unwrap_optional, unwrap_optional);
  declarations.add("hash(t value) -> int", Role::ReadsData, hash_value);
  declarations.add("prim::id(t x) -> int", Role::Effect,
                   [](const Args& args) -> Value { return reinterpret_cast<intptr_t>(args[0].counted()); });

  declarations.add("format(str self, ...) -> str", Role::ReadsData, format_text);
  declarations.add("prim::Print(...) -> ()", Role::Effect, print_line);
  declarations.add("warn(str message, int stacklevel=2) -> ()", Role::Warning, do_nothing);
  declarations.add("prim::RaiseException(str msg, str? cls=None) -> ()", Role::Raise, raise_exception);
  declarations.add("rl::refuse(str msg) -> ()", Role::Raise,
                   [](const Args& args) -> Value { refuse("{}", args[0].string()); });
}

}  // namespace rushlight::core
