#include "runtime/ops/elementwise.h"

#include <bit>

#include "runtime/kernel/portable_map.h"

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

/// By the schema, because a number that is not known yet comes as a meta tensor.
bool is_number(const Args& args, size_t index) {
  return !args.op.schema.parameters[index].type->is(TypeKind::Tensor);
}

DType dtype_of(const Value& operand) {
  return operand.is(Value::Tag::Tensor) ? operand.tensor().dtype() : dtype_of_number(operand);
}

uint64_t bits_of(const Value& number) {
  return number.is(Value::Tag::Float) ? std::bit_cast<uint64_t>(number.real()) : number.integer();
}

void check_operand(const Args& args, size_t index, DType common) {
  const char role = args.op.elementwise->roles[index];
  const DType dtype = dtype_of(args[index]);
  const std::string& name = args.op.schema.parameters[index].name;
  if (role == 'm' && dtype != DType::Bool && dtype != DType::U8)
    fail("{} must be bool, but it is {}", name, name_of(dtype));
  if (role == 'a' && is_floating(dtype) && !is_floating(common)) {
    fail("{} cannot be a float when the operands are {}", name, name_of(common));
  }
  if (role == 'v' && dtype == DType::Bool && args.op.elementwise->promotion == Promotion::Numbers) {
    fail("{} cannot be bool; convert it, or use a logical operator", name);
  }
}

/// The dtype to which the values are converted.
DType working_dtype(const Args& args) {
  const Elementwise& function = *args.op.elementwise;
  CommonDType values;
  for (size_t index = 0; index < function.roles.size(); ++index) {
    if (function.roles[index] == 'v') values.add(args[index], is_number(args, index));
  }
  const DType common = values.result();
  for (size_t index = 0; index < function.roles.size(); ++index) check_operand(args, index, common);
  if (function.promotion == (is_floating(common) ? Promotion::Integers : Promotion::Floats)) {
    fail("it needs {} operands, but they are {}", is_floating(common) ? "integer or bool" : "floating-point",
         name_of(common));
  }
  if (function.promotion == Promotion::Logical) return DType::Bool;
  return function.promotion == Promotion::ToFloat && !is_floating(common) ? DType::F32 : common;
}

Layouts result_layout(const Args& args) {
  const Elementwise& function = *args.op.elementwise;
  const Layout of_number;
  SmallVector<const Layout*, 4> layouts;
  Shape sizes;
  for (size_t index = 0; index < function.roles.size(); ++index) {
    if (is_number(args, index) && function.roles[index] != 'v') continue;
    layouts.push_back(is_number(args, index) ? &of_number : &args[index].tensor().layout());
    if (layouts.back()->sizes != sizes) sizes = broadcast_sizes(sizes, layouts.back()->sizes);
  }
  const DType working = working_dtype(args);
  const DType dtype = function.promotion == Promotion::Predicate ? DType::Bool : working;
  return {layout_following(dtype, sizes, {layouts.data(), layouts.size()})};
}

Expr convert_operand(Expr value, const Args& args, size_t index, DType working) {
  const Elementwise& function = *args.op.elementwise;
  if (function.roles[index] == 'm' || function.promotion == Promotion::Logical)
    return cast(value, DType::Bool);
  if (working == DType::Bool) return cast(cast(value, working), DType::I32);
  // A number keeps float32's precision in half-precision arithmetic.
  if (is_half(working) && is_number(args, index) && function.promotion != Promotion::Predicate)
    return cast(value, DType::F32);
  return dtype_of(args[index]) == working ? value : cast(value, working);
}

template <class Read>
Kernel build_kernel(const Args& args, const Layout& result, Read read) {
  const DType working = working_dtype(args);
  BodyBuilder builder;
  std::vector<Expr> operands;
  for (size_t index = 0; index < args.values.size(); ++index) {
    operands.push_back(convert_operand(read(builder, index), args, index, working));
  }
  return finish_map(args.op.elementwise->compute(operands), result, operands.size());
}

bool lower(const Args& args, const Layout& result, Kernel& kernel) {
  kernel = build_kernel(args, result, [&](BodyBuilder& builder, size_t index) {
    return read_argument(builder, args, index, result.sizes);
  });
  return true;
}

/// Coefficients are nearly always 1, and a loop that knows it is much shorter.
bool is_one(const Value& operand) { return operand.is(Value::Tag::Int) && operand.integer() == 1; }

/// All that an interpreter loop depends on, in a byte for each operand.
uint64_t signature_of(const Args& args) {
  uint64_t signature = 0;
  for (const Value& operand : args.values) {
    const uint64_t priority = operand.is_tensor() ? 1 + static_cast<int>(operand.tensor().rank() > 0) : 0;
    signature =
        signature << 8 | (is_one(operand) ? 3 : priority) << 4 | static_cast<uint64_t>(dtype_of(operand));
  }
  return signature;
}

const PortableMap& loop_for(const Args& args, const Layout& result) {
  auto& known = args.op.elementwise->compiled;
  const uint64_t signature = signature_of(args);
  for (const auto* entry = known.load(std::memory_order_acquire); entry != nullptr; entry = entry->next) {
    if (entry->signature == signature) return entry->map;
  }
  const Kernel kernel = build_kernel(args, result, [&](BodyBuilder& builder, size_t index) {
    if (is_one(args[index])) return builder.constant(DType::I64, 1);
    return builder.load({static_cast<int>(index), dtype_of(args[index]), 0, {}});
  });
  auto* entry = new Elementwise::Compiled{signature, PortableMap(kernel.outer), known.load()};
  while (!known.compare_exchange_weak(entry->next, entry)) {
  }
  return entry->map;
}

void fill(const Args& args, std::span<const TensorRef> results) {
  const Tensor& result = *results[0];
  std::array<uint64_t, 8> numbers{};
  SmallVector<Strided, 5> buffers;
  for (const Value& operand : args.values) {
    if (operand.is_tensor()) {
      const Tensor& tensor = operand.tensor();
      buffers.push_back(
          {const_cast<std::byte*>(tensor.data()), broadcast_strides(tensor.layout(), result.sizes())});
    } else {
      uint64_t& slot = numbers.at(buffers.size()) = bits_of(operand);
      buffers.push_back({reinterpret_cast<std::byte*>(&slot), Shape(result.rank())});
    }
  }
  buffers.push_back({result.edit(), result.strides()});
  if (!loop_for(args, result.layout()).run(result.sizes(), {buffers.data(), buffers.size()})) {
    fail("{}", args.op.elementwise->failure);
  }
}

}  // namespace

void declare_elementwise(Declarations& declarations, std::string_view schema, const Elementwise& function) {
  declarations.compute(schema, result_layout, fill, lower, &function);
}

void CommonDType::add(const Value& operand, bool is_number) {
  DType dtype = dtype_of(operand);
  if (is_number && dtype == DType::F64) dtype = DType::F32;
  std::optional<DType>& known = by_priority_[is_number ? 2 : static_cast<int>(operand.tensor().rank() == 0)];
  known = known ? promote(*known, dtype) : dtype;
}

DType CommonDType::result() const {
  std::optional<DType> common;
  for (const std::optional<DType>& lesser : by_priority_) {
    if (lesser && (!common || category(*lesser) > category(*common))) common = lesser;
  }
  return common.value_or(DType::F32);
}

Access broadcast_access(int buffer, const Layout& layout, const Shape& sizes) {
  return {buffer, layout.dtype, 0, broadcast_strides(layout, sizes)};
}

Expr read_argument(BodyBuilder& builder, const Args& args, size_t index, const Shape& sizes) {
  if (!args[index].is_tensor())
    return builder.constant_bits(dtype_of_number(args[index]), bits_of(args[index]));
  return builder.load(broadcast_access(static_cast<int>(index), args[index].tensor().layout(), sizes));
}

Kernel finish_map(Expr value, const Layout& result, size_t buffer) {
  value.builder().store({static_cast<int>(buffer), result.dtype, 0, result.strides},
                        cast(value, result.dtype));
  Kernel kernel;
  kernel.extents = result.sizes;
  kernel.kept = result.sizes.size();
  kernel.outer = value.builder().finish();
  return kernel;
}

}  // namespace rushlight::core
