#include "api/c/handles.h"
#include "api/library/bridge.h"

using namespace rushlight;
using namespace rushlight::c;

namespace {

Tensor tensor_of(const rushlight_value* handle, std::string_view parameter = "tensor") {
  return value_of(handle, parameter).to_tensor();
}

/// Checks the code before it is narrowed.
DType checked(rushlight_dtype dtype) { return static_cast<DType>(core::dtype_from_code(dtype)); }

template <class Memory>
Tensor borrow(Memory* data, bool is_on_gpu, DType dtype, Span<int64_t> sizes, Span<int64_t> strides) {
  return is_on_gpu ? Tensor::borrow_cuda(data, dtype, sizes, strides)
                   : Tensor::borrow(data, dtype, sizes, strides);
}

}  // namespace

rushlight_status rushlight_tensor_zeros(rushlight_dtype dtype, size_t rank, const int64_t* sizes,
                                        rushlight_value** tensor) {
  return give_handle(tensor, [&] { return Tensor::zeros(need_array(sizes, rank, "sizes"), checked(dtype)); });
}

rushlight_status rushlight_tensor_clone(const rushlight_value* tensor, rushlight_value** clone) {
  return give_handle(clone, [&] { return tensor_of(tensor).clone(); });
}

rushlight_status rushlight_tensor_borrow(const void* data, rushlight_dtype dtype, size_t rank,
                                         const int64_t* sizes, const int64_t* strides, uint32_t flags,
                                         rushlight_value** tensor) {
  return give_handle(tensor, [&] {
    if (flags > (RUSHLIGHT_WRITABLE | RUSHLIGHT_CUDA)) core::fail("the flags {} are unknown", flags);
    const bool is_on_gpu = (flags & RUSHLIGHT_CUDA) != 0;
    const Span<int64_t> shape = need_array(sizes, rank, "sizes");
    const Span<int64_t> steps(strides, strides != nullptr ? rank : 0);
    if ((flags & RUSHLIGHT_WRITABLE) == 0) return borrow(data, is_on_gpu, checked(dtype), shape, steps);
    return borrow(const_cast<void*>(data), is_on_gpu, checked(dtype), shape, steps);
  });
}

rushlight_status rushlight_tensor_set_requires_grad(rushlight_value* tensor, bool on) {
  return guarded([&] { tensor_of(tensor).set_requires_grad(on); });
}

rushlight_status rushlight_tensor_layout(const rushlight_value* tensor, rushlight_dtype* dtype, size_t* rank,
                                         const int64_t** sizes, const int64_t** strides) {
  return guarded([&] {
    const Tensor given = tensor_of(tensor);
    give_if_wanted(dtype, static_cast<rushlight_dtype>(given.dtype()));
    give_if_wanted(rank, given.sizes().size());
    give_if_wanted(sizes, given.sizes().begin());
    give_if_wanted(strides, given.strides().begin());
  });
}

rushlight_status rushlight_tensor_read(const rushlight_value* tensor, rushlight_dtype dtype, void* buffer,
                                       size_t capacity) {
  return guarded([&] {
    const Tensor source = tensor_of(tensor);
    if (checked(dtype) != source.dtype() || std::cmp_less(capacity, source.numel())) {
      core::fail("a {} does not fit in a buffer of {} {} elements",
                 to_string(Bridge::inside(source).layout()), capacity, name_of(core::dtype_from_code(dtype)));
    }
    source.copy_to(Tensor::borrow(buffer, source.dtype(), source.sizes()));
  });
}

rushlight_status rushlight_tensor_copy_to(const rushlight_value* tensor, rushlight_value* destination) {
  return guarded([&] { tensor_of(tensor).copy_to(tensor_of(destination, "destination")); });
}

rushlight_status rushlight_tensor_data(const rushlight_value* tensor, rushlight_dtype dtype,
                                       const void** data) {
  return guarded([&] { need(data, "data") = tensor_of(tensor).data(checked(dtype)); });
}

rushlight_status rushlight_tensor_mutable_data(rushlight_value* tensor, rushlight_dtype dtype, void** data) {
  return guarded([&] { need(data, "data") = tensor_of(tensor).mutable_data(checked(dtype)); });
}

rushlight_status rushlight_tensor_cuda_data(const rushlight_value* tensor, int* device, void** data) {
  return guarded([&] {
    const Tensor given = tensor_of(tensor);
    need(device, "device") = given.cuda_device().value_or(-1);
    need(data, "data") = given.cuda_device() ? given.cuda_data() : nullptr;
  });
}
