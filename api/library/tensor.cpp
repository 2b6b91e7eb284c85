#include <algorithm>

#include "api/library/bridge.h"
#include "api/library/outputs.h"
#include "cuda/backend.h"
#include "operators/elementwise/copy.h"
#include "operators/views/views.h"

namespace rushlight {
namespace {

core::DType inner_dtype(DType dtype) { return core::dtype_from_code(static_cast<int64_t>(dtype)); }

core::Layout layout_of(DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  core::Shape shape(sizes.begin(), sizes.end());
  if (strides.empty()) return core::Layout::contiguous(inner_dtype(dtype), std::move(shape));
  if (strides.size() != sizes.size()) {
    core::fail("{} strides were given for {} sizes", strides.size(), sizes.size());
  }
  return {inner_dtype(dtype), std::move(shape), core::Shape(strides.begin(), strides.end())};
}

enum class Home : bool { Host, Gpu };

Tensor borrow_memory(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides, bool writable,
                     Home home = Home::Host) {
  return in_thread_pool([&] {
    core::Layout layout = layout_of(dtype, sizes, strides);
    if (data == nullptr && layout.reach().high > 0) {
      core::fail("a {} cannot lie at a null pointer", to_string(layout));
    }
    if (reinterpret_cast<uintptr_t>(data) % element_size(part_dtype(layout.dtype)) != 0) {
      core::fail("the address {} is not aligned for {}", data, name_of(layout.dtype));
    }
    if (home == Home::Gpu) {
      return Bridge::wrap(core::Tensor::borrow_on_device(reinterpret_cast<uintptr_t>(data), std::move(layout),
                                                         writable, core::borrow_cuda_memory));
    }
    return Bridge::wrap(core::Tensor::borrow(data, std::move(layout), writable));
  });
}

const core::Tensor& with_dtype(const Tensor& tensor, DType dtype) {
  const core::Tensor& inner = Bridge::inside(tensor);
  if (const auto device = tensor.cuda_device())
    core::fail("the tensor is on cuda:{}; read its cpu() or cuda_data()", *device);
  if (tensor.dtype() != dtype) {
    core::fail("a {} was read as {}", to_string(inner.layout()), name_of(inner_dtype(dtype)));
  }
  return inner;
}

Tensor copy_as(const Tensor& tensor, DType dtype) {
  const Tensor on_host = tensor.cpu();
  const core::Tensor& inner = Bridge::inside(on_host);
  return in_public([&] {
    core::check_copy(layout_of(dtype, tensor.sizes(), {}), inner.layout());
    return Bridge::wrap(core::contiguous_copy(inner, inner_dtype(dtype)));
  });
}

Span<int64_t> span_of(const core::Shape& shape) { return {shape.data(), shape.size()}; }

}  // namespace

Tensor::Tensor(const Tensor& other) noexcept : impl_(other.impl_) {
  if (defined()) static_cast<core::Tensor*>(impl_)->retain();
}

Tensor::~Tensor() {
  if (defined()) static_cast<core::Tensor*>(impl_)->release();
}

Tensor Tensor::zeros(Span<int64_t> sizes, DType dtype) {
  return in_public([&] {
    core::TensorRef tensor = core::Tensor::empty(layout_of(dtype, sizes, {}));
    std::fill_n(tensor->edit(), tensor->storage().size(), std::byte{0});
    return Bridge::wrap(std::move(tensor));
  });
}

Tensor Tensor::borrow(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  return borrow_memory(data, dtype, sizes, strides, true);
}

Tensor Tensor::borrow(const void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  return borrow_memory(const_cast<void*>(data), dtype, sizes, strides, false);
}

Tensor Tensor::borrow_cuda(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  return borrow_memory(data, dtype, sizes, strides, true, Home::Gpu);
}

Tensor Tensor::borrow_cuda(const void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  return borrow_memory(const_cast<void*>(data), dtype, sizes, strides, false, Home::Gpu);
}

std::optional<int> Tensor::cuda_device() const { return Bridge::inside(*this).storage().device(); }

void* Tensor::cuda_data() const {
  if (!cuda_device()) throw Error("the tensor is on the host; read its data()");
  return reinterpret_cast<void*>(Bridge::inside(*this).home_address());
}

Tensor Tensor::cpu() const {
  if (!cuda_device()) return *this;
  const core::Tensor& inner = Bridge::inside(*this);
  return in_public([&] { return Bridge::wrap(inner.over_copy(inner.storage().snapshot())); });
}

DType Tensor::dtype() const { return static_cast<DType>(Bridge::inside(*this).dtype()); }
Span<int64_t> Tensor::sizes() const { return span_of(Bridge::inside(*this).sizes()); }
Span<int64_t> Tensor::strides() const { return span_of(Bridge::inside(*this).strides()); }
int64_t Tensor::numel() const { return Bridge::inside(*this).numel(); }
void Tensor::set_requires_grad(bool on) {
  core::Tensor& tensor = Bridge::inside(*this);
  if (on && !is_floating(tensor.dtype()) && !is_complex(tensor.dtype()))
    throw Error("only floating-point and complex tensors have gradients");
  tensor.is_marked = on;
}

bool Tensor::is_contiguous() const { return Bridge::inside(*this).layout().is_contiguous(); }

Tensor Tensor::clone() const { return copy_as(*this, dtype()); }

Tensor Tensor::contiguous() const { return is_contiguous() ? *this : clone(); }

Tensor Tensor::to(DType dtype) const { return dtype == this->dtype() ? *this : copy_as(*this, dtype); }

Tensor Tensor::reshape(Span<int64_t> sizes) const {
  const Tensor view = in_thread_pool([&] {
    return Bridge::wrap(core::try_view(Bridge::inside(*this), core::Shape(sizes.begin(), sizes.end())));
  });
  return view.defined() ? view : clone().reshape(sizes);
}

Tensor Tensor::permute(Span<int64_t> order) const {
  return in_thread_pool([&] {
    return Bridge::wrap(core::permuted(Bridge::inside(*this), core::Shape(order.begin(), order.end())))
        .to_tensor();
  });
}

void Tensor::copy_to(const Tensor& destination) const {
  if (!defined()) throw Error("the tensor is undefined");
  write_outputs(*this, {destination});
}

const void* Tensor::data(DType dtype) const {
  return in_public([&] { return with_dtype(*this, dtype).data(); });
}

void* Tensor::mutable_data(DType dtype) {
  return in_public([&] {
    const core::Tensor& inner = with_dtype(*this, dtype);
    if (inner.storage().is_borrowed() && !inner.storage().is_plainly_writable()) {
      core::fail("the tensor borrows const memory; write to a clone() of it");
    }
    return inner.edit();
  });
}

}  // namespace rushlight
