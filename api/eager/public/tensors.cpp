// Eager mode's settings, operators and tensors.

#include <cmath>
#include <cstring>

#include "api/eager/host_operators.h"
#include "api/eager/placement.h"
#include "api/eager/session.h"
#include "api/include/rushlight/eager.hpp"
#include "api/library/bridge.h"
#include "cuda/backend.h"
#include "runtime/kernel/accelerator.h"

namespace rushlight::eager {
namespace {

bool is_off_the_tape(const core::Tensor& tensor) {
  if (tensor.storage().is_tracked()) return false;
  return !(tensor.is_marked || tensor.deferred_call || tensor.has_expired_history) || !is_grad_enabled();
}

core::Accelerator* accelerator_of(Gpu gpu) {
  return core::Workplace::of_thread(gpu).context.accelerator.get();
}

bool is_plain_element(const core::Tensor& tensor) {
  return tensor.rank() == 0 && !tensor.has_flags() && !tensor.storage().device() && is_off_the_tape(tensor);
}

bool store_bytes(const core::Tensor& element, const void* from, int64_t size) {
  std::byte* bytes = element.storage().edit_concurrently();
  if (bytes != nullptr) std::memmove(bytes + element.offset() * size, from, size);
  return bytes != nullptr;
}

template <class T>
bool store_as(const core::Tensor& element, T number) {
  return store_bytes(element, &number, sizeof(T));
}

bool copy_element(const core::Tensor& element, const core::Tensor& source) {
  return source.dtype() == element.dtype() && is_plain_element(source) &&
         store_bytes(element, source.data(), element_size(source.dtype()));
}

}  // namespace

bool is_grad_enabled() noexcept { return core::thread_settings().is_grad_enabled; }
void set_grad_enabled(bool on) noexcept { core::thread_settings().is_grad_enabled = on; }
void set_seed(uint64_t seed) { core::set_eager_seed(seed); }
int threads() noexcept { return core::eager_threads(); }

void set_threads(int count) {
  in_public([&] { core::set_eager_threads(count); });
}

int count_gpus() {
  static const int count = core::count_cuda_devices();
  return count;
}

Value Operator::operator()(Span<Value> arguments) const {
  return in_thread_pool([&] {
    const auto* op = static_cast<const core::EagerOperator*>(found_.load(std::memory_order_acquire));
    if (op == nullptr)
      found_.store(op = &core::EagerOperator::find(name_, overload_), std::memory_order_release);
    core::Values values;
    for (const Value& argument : arguments) values.push_back(Bridge::inside(argument));
    return Bridge::wrap(op->apply(std::move(values)));
  });
}

Tensor wrap(void* data, DType dtype, Span<int64_t> sizes, Span<int64_t> strides, Gpu gpu,
            std::function<void()> release) {
  Tensor plain =
      gpu ? Tensor::borrow_cuda(data, dtype, sizes, strides) : Tensor::borrow(data, dtype, sizes, strides);
  if (!release) return plain;
  return in_thread_pool([&] {
    if (gpu) core::refuse("memory on a GPU cannot be wrapped with a deleter; free it after the tensor");
    const core::Tensor& tensor = Bridge::inside(plain);
    const core::Storage& storage = tensor.storage();
    const std::shared_ptr<const void> keeper(data,
                                             [release = std::move(release)](const void*) { release(); });
    return Bridge::wrap(tensor.over_copy(
        core::Storage::borrow(const_cast<std::byte*>(storage.data()), storage.size(), true, keeper)));
  });
}

void* address_of(const Tensor& tensor) {
  return in_public([&] {
    const core::Tensor& inner = Bridge::inside(tensor);
    core::Storage& storage = inner.storage();
    if (inner.has_flags()) inner.data();  // Which refuses it.
    if (!storage.is_plainly_writable()) {
      const uint64_t version = storage.version();
      storage.edit();
      storage.rewind_to(version);
    }
    storage.settle();
    return reinterpret_cast<void*>(inner.home_address());
  });
}

int64_t offset_of(const Tensor& tensor) { return Bridge::inside(tensor).offset(); }

bool is_quantized(const Tensor& tensor) {
  return has_flag(Bridge::inside(tensor).flags(), core::ViewFlags::Quantized);
}
bool is_sparse(const Tensor& tensor) {
  return has_flag(Bridge::inside(tensor).flags(), core::ViewFlags::Sparse);
}

bool is_same(const Tensor& a, const Tensor& b) noexcept {
  return a.defined() && b.defined() ? &Bridge::inside(a) == &Bridge::inside(b) : a.defined() == b.defined();
}

bool share_storage(const Tensor& a, const Tensor& b) {
  return &Bridge::inside(a).storage() == &Bridge::inside(b).storage();
}

Tensor copy_to_device(const Tensor& tensor, Gpu gpu) {
  return in_thread_pool([&] {
    core::Accelerator* accelerator = accelerator_of(gpu);
    static const core::EagerOperator& clone = core::EagerOperator::find("aten::clone");
    const core::Value copy = clone.apply({core::TensorRef(&Bridge::inside(tensor)), {}});
    core::move_home(copy.tensor().storage(), accelerator);
    return Bridge::wrap(core::TensorRef(&copy.tensor()));
  });
}

bool requires_grad(const Tensor& tensor) {
  core::Tensor& inner = Bridge::inside(tensor);
  if (inner.is_marked || !may_have_history(inner)) return inner.is_marked || inner.has_expired_history;
  static const Operator ask("prim::requires_grad", 0);
  return ask({tensor}).to_bool();
}

Tensor& grad_of(const Tensor& tensor) {
  core::Tensor& inner = Bridge::inside(tensor);
  // A backward pass runs on one device, whichever those of the leaves are.
  if (inner.grad && !inner.grad->storage().is_borrowed() && inner.grad->storage().is_plainly_writable()) {
    in_public([&] {
      core::Storage& storage = inner.grad->storage();
      if (storage.device() != inner.storage().device())
        move_home(storage, accelerator_of(inner.storage().device()));
      storage.settle();
    });
  }
  return Bridge::outside(inner.grad);
}

void set_data(const Tensor& tensor, const Tensor& source) {
  in_public([&] {
    core::Tensor& inner = Bridge::inside(tensor);
    const core::Tensor& from = Bridge::inside(source);
    if (inner.has_flags() || from.has_flags())
      core::refuse("set_data does not take sparse or quantized tensors, or conjugate views");
    if (inner.is_marked && category(from.dtype()) < category(core::DType::F32))
      core::fail("a tensor that requires a gradient cannot become {}", name_of(from.dtype()));
    core::replace_elements(inner, from);
  });
}

Tensor try_select(const Tensor& tensor, int64_t dim, int64_t index) {
  const core::Tensor& inner = Bridge::inside(tensor);
  if (!is_off_the_tape(inner) || inner.has_flags() || dim < 0 || dim >= inner.rank()) return {};
  const int64_t size = inner.sizes()[dim];
  if (index < -size || index >= size) return {};
  return in_thread_pool([&] {
    core::Shape sizes = inner.sizes();
    core::Shape strides = inner.strides();
    const int64_t shift = (index < 0 ? index + size : index) * strides[dim];
    sizes.erase(sizes.begin() + dim);
    strides.erase(strides.begin() + dim);
    return Bridge::wrap(inner.view(std::move(sizes), std::move(strides), shift));
  });
}

bool try_store(const Tensor& element, const Value& number) {
  const core::Tensor& inner = Bridge::inside(element);
  const core::Value& value = Bridge::inside(number);
  if (!is_plain_element(inner)) return false;
  if (value.is_tensor()) return copy_element(inner, value.tensor());
  if (!value.is_number()) return false;
  const bool is_float = value.is(core::Value::Tag::Float);
  switch (inner.dtype()) {
    case core::DType::F64: return store_as(inner, value.real());
    case core::DType::F32:
      if (!is_float) return store_as(inner, static_cast<float>(value.integer()));
      // Beyond the normal range, converting could fail or trap.
      return (value.real() == 0 || (std::isnormal(value.real()) && std::abs(value.real()) < 1e38 &&
                                    std::abs(value.real()) > 1e-37)) &&
             store_as(inner, static_cast<float>(value.real()));
    case core::DType::I64: return !is_float && store_as(inner, value.integer());
    case core::DType::I32:
      return !is_float && std::in_range<int32_t>(value.integer()) &&
             store_as(inner, static_cast<int32_t>(value.integer()));
    case core::DType::Bool: return store_as(inner, value.real() != 0);
    default: return false;
  }
}

Value try_load(const Tensor& element) {
  const core::Tensor& inner = Bridge::inside(element);
  if (inner.numel() != 1 || inner.has_flags() || inner.storage().device()) return {};
  return in_public([&] { return Bridge::wrap(core::read_element(inner.data(), inner.dtype())); });
}

}  // namespace rushlight::eager
