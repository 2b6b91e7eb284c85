// From one kind of value to another: numbers, strings and the elements of tensors.

#include "operators/builtins/conversions.h"

#include <charconv>

#include "operators/builtins/numbers.h"
#include "operators/builtins/sequences.h"
#include "operators/families.h"
#include "runtime/ir/text/tensor_text.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

Value scalar_in(const Value& value) { return value.is_scalar() ? value : item_of(value.tensor()); }

/// A complex number is accepted if its imaginary part is zero.
Value number_in(const Value& value) {
  const Value scalar = scalar_in(value);
  if (scalar.is_number()) return scalar;
  if (scalar.complex().imag != 0) fail("{} is no real number; take real() or abs() first", describe(scalar));
  return scalar.complex().real;
}

Value to_int(const Args& args) {
  const Value number = number_in(args[0]);
  return number.is(Value::Tag::Float) ? truncate_to_int(number.real()) : number.integer();
}
/// TorchScript leaves this conversion to the processor. We follow x86-64, which gives the smallest int for
/// every float that does not fit.
Value float_to_int(const Args& args) {
  const double real = args[0].real();
  return std::fabs(real) < 0x1p63 ? static_cast<int64_t>(real) : INT64_MIN;
}
Value to_float(const Args& args) { return number_in(args[0]).real(); }
Value to_bool(const Args& args) {
  const ComplexNumber number = scalar_in(args[0]).complex();
  return number.real != 0 || number.imag != 0;
}
Value to_scalar(const Args& args) { return item_of(args[0].tensor()); }

/// For a tensor that was passed where a number belongs.
template <Operator::Run convert>
Value implicitly(const Args& args) {
  const Tensor& tensor = args[0].tensor();
  if (tensor.rank() != 0) {
    fail("only a tensor without dimensions can stand for a number, but this is {}",
         to_string(tensor.layout()));
  }
  if (convert == to_int && category(tensor.dtype()) != 1) {
    fail("a {} tensor cannot stand for an int; convert it with int()", name_of(tensor.dtype()));
  }
  return convert(args);
}

template <class Number>
Value parse(const Args& args) {
  std::string_view text = args[0].string();
  text.remove_prefix(std::min(text.find_first_not_of(" \t\n\r\f\v"), text.size()));
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("ValueError: {} is not {}", describe(args[0]), name_of(Value(number).tag()));
  }
  return number;
}

/// The prefix's letter is also fmt's name for the base.
template <char base>
Value digits_in(const Args& args) {
  constexpr char format[] = {'{', '}', '0', base, '{', ':', base, '}', '\0'};
  return fmt::format(fmt::runtime(format), args[0].integer() < 0 ? "-" : "", magnitude_of(args[0].integer()));
}

Value nested_lists(const Tensor& tensor, int64_t dim, int64_t offset) {
  if (dim == tensor.rank())
    return read_element(tensor.data() + offset * element_size(tensor.dtype()), tensor.dtype());
  Values items;
  items.reserve(tensor.sizes()[dim]);
  for (int64_t index = 0; index < tensor.sizes()[dim]; ++index) {
    items.push_back(nested_lists(tensor, dim + 1, offset + index * tensor.strides()[dim]));
  }
  return make_list(std::move(items));
}

/// The script's annotation arrives as a depth and a code for the element: int, float, bool or complex.
Value to_list(const Args& args) {
  constexpr int64_t code_by_category[] = {2, 0, 1, 3};
  constexpr int64_t deepest = 64;
  const Tensor& tensor = args[0].tensor();
  if (tensor.rank() > deepest) refuse("tolist takes at most {} dimensions", deepest);
  if (args[1].integer() != tensor.rank() || args[2].integer() != code_by_category[category(tensor.dtype())]) {
    fail("the annotation on tolist() does not fit the tensor {}", to_string(tensor.layout()));
  }
  // An expanded or empty tensor takes little memory, but could convert to more lists than any memory holds.
  int64_t count = 1;
  for (const int64_t size : tensor.sizes()) count = repeated_length(count, size);
  return nested_lists(*without_flags(args[0].tensor()), 0, 0);
}

}  // namespace

Value item_of(const Tensor& tensor) {
  if (tensor.numel() != 1) {
    fail("the tensor {} cannot become one number, since it has {} elements", to_string(tensor.layout()),
         tensor.numel());
  }
  if (tensor.has_flags()) return item_of(*tensor.resolved());
  return read_element(tensor.data(), tensor.dtype());
}

void declare_conversions(Declarations& declarations) {
  declarations.add("Int(float a) -> int", Role::Pure, float_to_int);
  declarations.add("Int(Scalar a) -> int", Role::Pure, to_int);
  declarations.add("Int(Tensor a) -> int", Role::ReadsData, to_int);
  declarations.add("Int(str a) -> int", Role::Pure, parse<int64_t>);
  declarations.add("Float(Scalar a) -> float", Role::Pure, to_float);
  declarations.add("Float(Tensor a) -> float", Role::ReadsData, to_float);
  declarations.add("Float(str a) -> float", Role::Pure, parse<double>);
  declarations.add("Bool(Scalar a) -> bool", Role::Pure, to_bool);
  declarations.add("Bool(Tensor a) -> bool", Role::ReadsData, to_bool);
  declarations.add("is_nonzero(Tensor self) -> bool", Role::ReadsData, to_bool);
  declarations.add("item(Tensor self) -> Scalar", Role::ReadsData, to_scalar);
  declarations.add("IntImplicit(Tensor a) -> int", Role::ReadsData, implicitly<to_int>);
  declarations.add("FloatImplicit(Tensor a) -> float", Role::ReadsData, implicitly<to_float>);
  declarations.add("ScalarImplicit(Tensor a) -> Scalar", Role::ReadsData, implicitly<to_scalar>);
  declarations.add("prim::tolist(Tensor self, int depth, int element) -> Any", Role::ReadsData, to_list);
  declarations.add("bin(int i) -> str", Role::Pure, digits_in<'b'>);
  declarations.add("oct(int i) -> str", Role::Pure, digits_in<'o'>);
  declarations.add("hex(int i) -> str", Role::Pure, digits_in<'x'>);
  declarations.add("str(t elem) -> str", Role::ReadsData,
                   [](const Args& args) -> Value { return script_text(args[0]); });
}

}  // namespace rushlight::core
