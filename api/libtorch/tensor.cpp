// The parts of Tensor that are not plain operators.

#include <rushlight/libtorch/autograd.h>

#include "api/libtorch/apply.h"

namespace rushlight::libtorch {
namespace {

using detail::Access;
using detail::translated;

IntArrayRef array_of(Span<int64_t> numbers) { return IntArrayRef(numbers.begin(), numbers.size()); }
Span<int64_t> span_of(IntArrayRef numbers) { return {numbers.data(), numbers.size()}; }

int64_t at_dim(IntArrayRef numbers, int64_t dim) {
  const auto rank = static_cast<int64_t>(numbers.size());
  if (dim < -rank || dim >= rank)
    detail::fail(str("dimension ", dim, " is out of range for a tensor with ", rank));
  return numbers[dim < 0 ? dim + rank : dim];
}

Tensor from_literal(const detail::Literal& literal, optional<ScalarType> wanted) {
  using Form = detail::Literal::Form;
  if (literal.form == Form::Nested && literal.size > 0) {
    const ArrayRef<detail::Literal> nested(static_cast<const detail::Literal*>(literal.items), literal.size);
    std::vector<Tensor> rows;
    for (const detail::Literal& row : nested) {
      rows.push_back(from_literal(row, wanted));
      if (rows.back().scalar_type() != rows[0].scalar_type())
        detail::fail(str("a tensor's elements must have one type, not ", rows[0].dtype(), " and ",
                         rows.back().dtype()));
    }
    return stack(rows);
  }
  const ScalarType type = wanted.value_or(literal.type == kInt      ? kLong
                                          : literal.type == kDouble ? kFloat
                                                                    : literal.type);
  if (literal.form == Form::Number) return empty({}, type) = literal.number;
  const auto size = static_cast<int64_t>(literal.size);
  return from_blob(const_cast<void*>(literal.items), {size}, literal.type).to(type, false, true);
}

/// An undefined gradient is None to the operators.
IValue optional_gradients(const autograd::variable_list& gradients) {
  List<optional<Tensor>> given;
  for (const Tensor& gradient : gradients) given.push_back(gradient.defined() ? optional(gradient) : nullopt);
  return gradients.empty() ? IValue() : IValue(given);
}

}  // namespace

Tensor::Tensor() noexcept = default;
Tensor::Tensor(const Tensor& other) noexcept = default;
Tensor::Tensor(Tensor&& other) noexcept = default;
Tensor::~Tensor() = default;
Tensor& Tensor::operator=(const Tensor& other) & noexcept = default;
Tensor& Tensor::operator=(Tensor&& other) & noexcept = default;

Tensor& Tensor::operator=(const Tensor& other) && {
  return translated([&] { return eager::try_store(handle_, other.handle_); }) ? *this : copy_(other);
}

Tensor& Tensor::operator=(const Scalar& value) && {
  const IValue number(value);
  if (translated([&] { return eager::try_store(handle_, Access::inside(number)); })) return *this;
  // Only that shortcut is safe beside other threads, so an element is converted elsewhere first.
  return dim() == 0 ? std::move(*this) = empty({}, scalar_type()).fill_(value) : fill_(value);
}

bool Tensor::is_same(const Tensor& other) const noexcept { return eager::is_same(handle_, other.handle_); }

bool Tensor::is_alias_of(const Tensor& other) const {
  return translated([&] { return eager::share_storage(handle_, other.handle_); });
}

// An undefined tensor has one dimension, of size zero.
IntArrayRef Tensor::sizes() const {
  static constexpr int64_t zero = 0;
  return defined() ? array_of(handle_.sizes()) : IntArrayRef(zero);
}

IntArrayRef Tensor::strides() const {
  return translated([&] { return array_of(handle_.strides()); });
}

int64_t Tensor::size(int64_t dim) const { return at_dim(sizes(), dim); }
int64_t Tensor::stride(int64_t dim) const { return at_dim(strides(), dim); }
int64_t Tensor::numel() const { return defined() ? handle_.numel() : 0; }

int64_t Tensor::storage_offset() const {
  return translated([&] { return eager::offset_of(handle_); });
}

bool Tensor::is_contiguous(MemoryFormat format) const {
  if (format == MemoryFormat::Contiguous) return !defined() || handle_.is_contiguous();
  if (format == MemoryFormat::ChannelsLast) return dim() == 4 && permute({0, 2, 3, 1}).is_contiguous();
  return format == MemoryFormat::ChannelsLast3d && dim() == 5 && permute({0, 2, 3, 4, 1}).is_contiguous();
}

Layout Tensor::layout() const {
  if (defined() && eager::is_sparse(handle_))
    detail::refuse("sparse layouts are not supported here; call to_dense()");
  return kStrided;
}

ScalarType Tensor::scalar_type() const {
  if (defined() && eager::is_quantized(handle_))
    detail::refuse("quantized dtypes are not supported here; call dequantize()");
  return defined() ? static_cast<ScalarType>(handle_.dtype()) : ScalarType::Undefined;
}

Device Tensor::device() const {
  const eager::Gpu gpu = translated([&] { return handle_.cuda_device(); });
  return gpu ? Device(kCUDA, static_cast<DeviceIndex>(*gpu)) : Device(kCPU);
}

std::string Tensor::toString() const {
  return defined() ? libtorch::str(DeviceTypeName(device().type()), scalar_type(), "Type") : "UndefinedType";
}

void Tensor::expect(ScalarType type) const {
  if (type != scalar_type())
    detail::fail(libtorch::str("expected scalar type ", type, " but found ", scalar_type()));
}

void* Tensor::data_ptr() const {
  return translated([&] { return eager::address_of(handle_); });
}

const void* Tensor::const_data_ptr() const {
  return is_cuda() ? data_ptr() : translated([&] { return handle_.data(handle_.dtype()); });
}

Scalar Tensor::item() const {
  static constinit const eager::Operator op("aten::item", 0);
  const IValue loaded = translated([&] { return Access::wrap(eager::try_load(handle_)); });
  return loaded.isNone() ? detail::apply_for<Scalar>(op, {*this}) : loaded.toScalar();
}

Tensor Tensor::select(int64_t dim, int64_t index) const {
  static constinit const eager::Operator op("aten::select", 1);  // The first is for lists.
  Tensor view = translated([&] { return Access::wrap(eager::try_select(handle_, dim, index)); });
  if (!view.defined()) view = detail::apply_for<Tensor>(op, {*this, dim, index});
  return view;
}

Tensor Tensor::operator[](const Scalar& index) const {
  if (!index.isIntegral()) detail::fail("only an integer can index a tensor");
  return select(0, index.toLong());
}

Tensor Tensor::operator[](const Tensor& index) const {
  if (index.dim() != 0) detail::fail("only a tensor without dimensions can go between brackets; use index()");
  return (*this)[index.item()];
}

Tensor Tensor::to(TensorOptions options, bool /*non_blocking*/, bool copy,
                  optional<MemoryFormat> format) const {
  static constinit const eager::Operator convert("aten::to", 0);
  if (!format) format = options.memory_format_opt();
  const eager::Gpu from = detail::gpu_of(device());
  const eager::Gpu gpu = options.has_device() ? detail::gpu_of(options.device()) : from;
  const ScalarType type = detail::dtype_in(options).value_or(scalar_type());
  const bool copies = copy && gpu == from;
  Tensor result = *this;
  if (type != scalar_type() || copies || format)
    result = detail::apply_for<Tensor>(convert, {*this, type, false, copies, format});
  if (gpu == from) return result;
  return translated([&] { return Access::wrap(eager::copy_to_device(result.handle_, gpu)); });
}

bool Tensor::requires_grad() const {
  return defined() && translated([&] { return eager::requires_grad(handle_); });
}

const Tensor& Tensor::set_requires_grad(bool on) const {
  return on || is_leaf() ? requires_grad_(on) : *this;
}

Tensor& Tensor::mutable_grad() const {
  return translated([&]() -> Tensor& { return Access::outside(eager::grad_of(handle_)); });
}

void Tensor::backward(const Tensor& gradient, optional<bool> retain_graph, bool create_graph) const {
  static constinit const eager::Operator op("aten::backward", 0);
  detail::apply(op, {*this, gradient, retain_graph, create_graph});
}

void Tensor::set_data(const Tensor& source) const {
  translated([&] { eager::set_data(handle_, source.handle_); });
}

autograd::variable_list autograd::grad(const variable_list& outputs, const variable_list& inputs,
                                       const variable_list& grad_outputs, optional<bool> retain_graph,
                                       bool create_graph, bool allow_unused) {
  static constinit const eager::Operator op("aten::grad", 0);
  const IValue found = detail::apply(
      op, {outputs, inputs, optional_gradients(grad_outputs), retain_graph, create_graph, allow_unused});
  // A backward pass runs on one device, whichever those of the inputs are.
  const AutoGradMode mode(create_graph);
  variable_list gradients;
  for (const IValue& gradient : found.toListRef())
    gradients.push_back(gradient.isNone() ? Tensor()
                                          : gradient.toTensor().to(inputs[gradients.size()].device()));
  return gradients;
}

void autograd::backward(const variable_list& tensors, const variable_list& grad_tensors,
                        optional<bool> retain_graph, bool create_graph) {
  static constinit const eager::Operator op("aten::backward", 1);
  detail::apply(op, {tensors, optional_gradients(grad_tensors), retain_graph, create_graph});
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const Deleter& deleter,
                 const TensorOptions& options) {
  std::function<void()> release;
  if (deleter) release = [deleter, data] { deleter(data); };
  const auto type = static_cast<DType>(options.dtype().toScalarType());
  const eager::Gpu gpu = detail::gpu_of(options.device());
  if (options.memory_format_opt().value_or(MemoryFormat::Contiguous) != MemoryFormat::Contiguous)
    detail::refuse("from_blob does not take a memory format; give the strides");
  Tensor tensor = translated([&] {
    return Access::wrap(eager::wrap(data, type, span_of(sizes), span_of(strides), gpu, std::move(release)));
  });
  if (options.requires_grad()) tensor.set_requires_grad(true);
  return tensor;
}

Tensor tensor(const detail::Literal& numbers, const TensorOptions& options) {
  Tensor made = from_literal(numbers, detail::dtype_in(options)).to(options.device());
  if (options.requires_grad()) made.set_requires_grad(true);
  return made;
}

}  // namespace rushlight::libtorch
