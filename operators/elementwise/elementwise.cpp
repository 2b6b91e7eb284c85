#include "operators/elementwise/elementwise.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "operators/elementwise/bounds.h"
#include "operators/generated/generated.h"

namespace rushlight::core {

struct Elementwise::Compiled {
  uint64_t signature;
  PortableMap map;
  const Compiled* next;
};

Elementwise::~Elementwise() {
  for (const Compiled* entry = compiled.load(); entry != nullptr;) delete std::exchange(entry, entry->next);
}

namespace {

/// Decided from the schema, because an unknown number arrives as a meta tensor.
bool is_number(const Args& args, size_t index) {
  return !args.op.schema.parameters[index].type->is(TypeKind::Tensor);
}

bool is_bound(char role) { return role == 'l' || role == 'u'; }
bool is_value(char role) { return role == 'v' || role == 's' || is_bound(role); }

/// Where it matters for sizes that vary, the shape rule has decided it.
bool is_single_element(const Value& operand) {
  if (!operand.is_tensor()) return false;
  if (!operand.tensor().is_symbolic()) return operand.tensor().numel() == 1;
  const SymbolicLayout layout = operand.tensor().symbolic_layout();
  return std::ranges::all_of(layout.sizes, [](Size size) { return proven(size == 1); });
}

DType dtype_of(const Value& operand) {
  return operand.is(Value::Tag::Tensor) ? operand.tensor().dtype() : dtype_of_number(operand);
}

void check_operand(const Args& args, size_t index, DType common) {
  const char role = args.op.elementwise->roles[index];
  const DType dtype = dtype_of(args[index]);
  const std::string& name = args.op.schema.parameters[index].name;
  if (role == 'm' && dtype != DType::Bool && dtype != DType::U8)
    fail("{} must be bool, but it is {}", name, name_of(dtype));
  if (!is_value(role) && is_complex(dtype) && !is_complex(common)) {
    fail("{} cannot be complex when the operands are {}", name, name_of(common));
  }
  if (role == 'a' && is_floating(dtype) && category(common) < category(dtype)) {
    fail("{} cannot be a float when the operands are {}", name, name_of(common));
  }
  if (is_bound(role) && !args[index].is_tensor()) check_bound(name, args[index], role == 'l', common);
  if (is_value(role) && dtype == DType::Bool && args.op.elementwise->promotion == Promotion::Numbers) {
    fail("{} cannot be bool; convert it, or use a logical operator", name);
  }
}

/// The dtype to which the values are converted.
DType working_dtype(const Args& args) {
  const Elementwise& function = *args.op.elementwise;
  CommonDType values;
  for (size_t index = 0; index < function.roles.size(); ++index) {
    if (is_value(function.roles[index])) values.add(args[index], is_number(args, index));
  }
  const DType common = values.result();
  for (size_t index = 0; index < function.roles.size(); ++index) check_operand(args, index, common);
  if (function.promotion == Promotion::Logical) return DType::Bool;
  if (is_complex(common) || function.promotion == Promotion::ToComplex) {
    if (function.on_complex.compute == nullptr)
      refuse("{} does not take complex numbers", args.op.schema.name);
    if (is_half(common)) refuse("complex32 tensors are not supported; compute in float32");
    return complex_dtype(common);
  }
  if (function.promotion == (is_floating(common) ? Promotion::Integers : Promotion::Floats)) {
    fail("it needs {} operands, but they are {}", is_floating(common) ? "integer or bool" : "floating-point",
         name_of(common));
  }
  return function.promotion == Promotion::ToFloat && !is_floating(common) ? DType::F32 : common;
}

/// Whether an operand of half-precision arithmetic skips the rounding to half. In PyTorch factors, divisors
/// and coefficients do, so that `x / 1e5` is not `x / inf`.
bool keeps_float32_precision(const Args& args, size_t index) {
  const std::string_view roles = args.op.elementwise->roles;
  if (!is_number(args, index)) return roles[index] == 's' && is_single_element(args[index]);
  return !is_value(roles[index]) || roles.find('s') != std::string_view::npos;
}

Expr convert_operand(ComplexExpr operand, const Args& args, size_t index, DType working) {
  const Elementwise& function = *args.op.elementwise;
  if (function.roles[index] == 'm' || function.promotion == Promotion::Logical)
    return cast(operand, DType::Bool).re;
  Expr value = operand.re;
  if (const char role = function.roles[index]; is_bound(role) && is_number(args, index)) {
    // A number that is known has been checked already.
    if (args[index].is_tensor()) check_bound(value, role == 'l', working);
    value = saturated_bound(value, role == 'l', working);
  }
  if (working == DType::Bool) return cast(cast(value, working), DType::I32);
  if (is_half(working) && keeps_float32_precision(args, index)) return cast(value, DType::F32);
  return dtype_of(args[index]) == working ? value : cast(value, working);
}

/// Converts the arguments, which have been read in their own dtypes, and applies the function.
ComplexExpr evaluate(const Args& args, std::vector<ComplexExpr> given) {
  const Elementwise& function = *args.op.elementwise;
  const DType working = working_dtype(args);
  if (is_complex(working)) {
    for (size_t index = 0; index < given.size(); ++index)
      given[index] = cast(given[index], function.roles[index] == 'm' ? DType::Bool : working);
    return function.on_complex.compute(given);
  }
  std::vector<Expr> operands;
  for (const ComplexExpr& operand : given)
    operands.push_back(convert_operand(operand, args, operands.size(), working));
  return {function.compute(operands)};
}

DType result_dtype(const Elementwise& function, DType working) {
  if (function.promotion == Promotion::Predicate) return DType::Bool;
  return function.on_complex.gives_real ? part_dtype(working) : working;
}

/// A plain number that is a value counts as a tensor without dimensions.
bool shapes_result(const Args& args, size_t index) {
  return !is_number(args, index) || is_value(args.op.elementwise->roles[index]);
}

Layouts exact_result(const Args& args) {
  const Elementwise& function = *args.op.elementwise;
  const Layout of_number;
  SmallVector<const Layout*, 4> layouts;
  Shape sizes;
  for (size_t index = 0; index < function.roles.size(); ++index) {
    if (!shapes_result(args, index)) continue;
    layouts.push_back(is_number(args, index) ? &of_number : &args[index].tensor().layout());
    if (layouts.back()->sizes != sizes) sizes = broadcast_sizes(sizes, layouts.back()->sizes);
  }
  return {
      layout_following(result_dtype(function, working_dtype(args)), sizes, {layouts.data(), layouts.size()})};
}

/// Adds the guards that `keeps_float32_precision` needs in the lowering.
void decide_single_elements(const Args& args) {
  for (size_t index = 0; index < args.op.elementwise->roles.size(); ++index) {
    if (args.op.elementwise->roles[index] != 's' || is_number(args, index)) continue;
    const Sizes sizes = args[index].tensor().symbolic_layout().sizes;
    decide_equal(sizes, Sizes(sizes.size(), Size(1)));
  }
}

SymbolicLayouts symbolic_result(const Args& args) {
  const Elementwise& function = *args.op.elementwise;
  SmallVector<SymbolicLayout, 4> operands;
  Sizes sizes;
  for (size_t index = 0; index < function.roles.size(); ++index) {
    if (!shapes_result(args, index)) continue;
    operands.push_back(is_number(args, index) ? SymbolicLayout() : args[index].tensor().symbolic_layout());
    sizes = broadcast_sizes(sizes, operands.back().sizes);
  }
  const DType working = working_dtype(args);
  if (is_half(working)) decide_single_elements(args);
  // The guards so far may have shown that sizes are equal.
  SmallVector<const SymbolicLayout*, 4> layouts;
  for (SymbolicLayout& operand : operands) {
    operand = simplified(std::move(operand));
    layouts.push_back(&operand);
  }
  return {layout_following(result_dtype(function, working), simplified(std::move(sizes)),
                           {layouts.data(), layouts.size()})};
}

bool lower(const Args& args, const SymbolicLayout& result, Kernel& kernel) {
  const auto fits = [](const Value& operand) {
    return !operand.is_tensor() || fits_in_kernels(operand.tensor().dtype());
  };
  if (!fits_in_kernels(result.dtype) || !std::ranges::all_of(args.values, fits)) return false;
  BodyBuilder builder;
  std::vector<ComplexExpr> operands;
  for (size_t index = 0; index < args.values.size(); ++index)
    operands.push_back(read_complex_argument(builder, args, index, result.sizes));
  kernel = finish_map(evaluate(args, std::move(operands)), result, args.values.size());
  return true;
}

/// Coefficients are nearly always 1, and a loop that knows it is much shorter.
bool is_one(const Value& operand) { return operand.is(Value::Tag::Int) && operand.integer() == 1; }

/// The cache key of an interpreter loop: everything that it depends on, in one byte for each operand.
uint64_t signature_of(const Args& args) {
  uint64_t signature = 0;
  for (const Value& operand : args.values) {
    const uint64_t kind = !operand.is_tensor()           ? static_cast<int>(is_one(operand))
                          : operand.tensor().rank() == 0 ? 2
                          : is_single_element(operand)   ? 3
                                                         : 4;
    signature = signature << 8 | kind << 4 | static_cast<uint64_t>(dtype_of(operand));
  }
  return signature;
}

const PortableMap& loop_for(const Args& args, const Layout& result) {
  auto& known = args.op.elementwise->compiled;
  const uint64_t signature = signature_of(args);
  for (const auto* entry = known.load(std::memory_order_acquire); entry != nullptr; entry = entry->next) {
    if (entry->signature == signature) return entry->map;
  }
  BodyBuilder builder;
  int buffer = 0;
  std::vector<ComplexExpr> operands;
  for (const Value& operand : args.values) {
    const ComplexExpr loaded = load_parts(builder, buffer, dtype_of(operand));
    operands.push_back(is_one(operand) ? ComplexExpr{builder.constant(DType::I64, 1)} : loaded);
  }
  store_parts(evaluate(args, std::move(operands)), buffer, result.dtype);
  auto* entry = new Elementwise::Compiled{signature, PortableMap(builder.finish()), known.load()};
  while (!known.compare_exchange_weak(entry->next, entry)) {
  }
  return entry->map;
}

/// Numbers go in as tensors, so that one kernel serves all their values.
bool map_generated(const Args& args, const Tensor& result) {
  std::array<StoredNumber, 4> numbers;
  Values operands(args.values.begin(), args.values.end());
  for (size_t index = 0; Value & operand : operands) {
    if (operand.is_tensor() || is_one(operand)) continue;
    StoredNumber& stored = numbers.at(index++) = StoredNumber(operand);
    operand = Tensor::borrow(&stored, {dtype_of_number(operand), {}, {}}, false);
  }
  return fill_generated({args.op, span_of(operands), args.context}, result);
}

void fill(const Args& args, std::span<const TensorRef> results) {
  const Tensor& result = *results[0];
  if (is_worth_a_kernel(args.context, result.numel()) && map_generated(args, result)) return;
  std::array<StoredNumber, 4> numbers;
  StridedBuffers buffers;
  for (size_t index = 0; const Value& operand : args.values) {
    if (operand.is_tensor()) {
      const Tensor& tensor = operand.tensor();
      append_parts(buffers, tensor.data(), tensor.dtype(),
                   broadcast_strides(tensor.layout(), result.sizes()));
    } else {
      const StoredNumber& stored = numbers.at(index++) = StoredNumber(operand);
      append_parts(buffers, &stored, dtype_of_number(operand), Shape(result.rank()));
    }
  }
  append_parts(buffers, result.edit(), result.dtype(), result.strides());
  if (!loop_for(args, result.layout()).run(result.sizes(), {buffers.data(), buffers.size()})) {
    fail("{}", args.op.elementwise->failure);
  }
}

void expand_either(const std::string& schema, const std::function<void(std::string_view)>& declare) {
  constexpr std::string_view placeholder = "Either";
  static std::deque<std::string> schemas;
  if (const size_t at = schema.find(placeholder); at != std::string::npos) {
    for (const char* type : {"Tensor", "Scalar"})
      expand_either(std::string(schema).replace(at, placeholder.size(), type), declare);
  } else if (schema.find("Tensor ") != std::string::npos) {
    declare(schemas.emplace_back(schema));
  }
}

}  // namespace

void declare_elementwise(Declarations& declarations, std::string_view schema, const Elementwise& function) {
  declarations.compute(schema, elementwise_shape_rule(), fill, lower, &function);
}

void for_each_overload(std::string_view names, std::string_view parameters,
                       const std::function<void(std::string_view schema)>& declare) {
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(name.size() + 1, names.size()));
    expand_either(fmt::format("{}({}) -> Tensor", name, parameters), declare);
  }
}

Operator::ShapeRule elementwise_shape_rule() { return {exact_result, symbolic_result}; }

void CommonDType::add(const Value& operand, bool is_number) {
  DType dtype = dtype_of(operand);
  if (is_number && dtype == DType::F64) dtype = DType::F32;
  if (is_number && dtype == DType::C128) dtype = DType::C64;
  std::optional<DType>& known = by_priority_[is_number ? 2 : static_cast<int>(operand.tensor().rank() == 0)];
  known = known ? promote(*known, dtype) : dtype;
}

DType CommonDType::result() const {
  std::optional<DType> common;
  for (const std::optional<DType>& lesser : by_priority_) {
    if (!lesser || (common && category(*lesser) <= category(*common))) continue;
    // Floats that become complex keep their own precision.
    common = common && is_floating(*common) ? complex_dtype(*common) : lesser;
  }
  return common.value_or(DType::F32);
}

StoredNumber::StoredNumber(const Value& number) {
  if (number.is(Value::Tag::Int) || number.is(Value::Tag::Bool)) {
    words[0] = number.integer();
  } else {
    words = std::bit_cast<decltype(words)>(number.complex());
  }
}

Access broadcast_access(int buffer, const SymbolicLayout& layout, const Sizes& sizes) {
  return {buffer, layout.dtype, 0, broadcast_strides(layout, sizes)};
}

ComplexExpr read_complex_argument(BodyBuilder& builder, const Args& args, size_t index, const Sizes& sizes) {
  if (args[index].is_tensor())
    return load_packed(
        builder, broadcast_access(static_cast<int>(index), args[index].tensor().symbolic_layout(), sizes));
  const DType dtype = dtype_of_number(args[index]);
  const auto [re, im] = StoredNumber(args[index]).words;
  return {builder.constant_bits(part_dtype(dtype), re),
          is_complex(dtype) ? builder.constant_bits(DType::F64, im) : Expr{}};
}

Expr read_argument(BodyBuilder& builder, const Args& args, size_t index, const Sizes& sizes) {
  const ComplexExpr argument = read_complex_argument(builder, args, index, sizes);
  ensure(argument.is_real(), "a complex argument was read as a real one");
  return argument.re;
}

Kernel finish_map(ComplexExpr value, const SymbolicLayout& result, size_t buffer) {
  ensure(fits_in_kernels(result.dtype), "a kernel was given complex128 elements");
  if (!is_complex(result.dtype))
    return finish_map(value.is_real() ? value.re : cast(value, result.dtype).re, result, buffer);
  return finish_map(packed(cast(value, result.dtype)), {DType::I64, result.sizes, result.strides}, buffer);
}

Kernel finish_map(Expr value, const SymbolicLayout& result, size_t buffer) {
  value.builder().store({static_cast<int>(buffer), result.dtype, 0, result.strides},
                        cast(value, result.dtype));
  Kernel kernel;
  kernel.extents = result.sizes;
  kernel.kept = result.sizes.size();
  kernel.outer = value.builder().finish();
  return kernel;
}

}  // namespace rushlight::core
