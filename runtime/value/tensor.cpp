#include "runtime/value/tensor.h"

#include <functional>

#include "runtime/value/device_memory.h"

namespace rushlight::core {
namespace {

size_t bytes_in(Reach reach, DType dtype) { return (reach.high - reach.low) * element_size(dtype); }

}  // namespace

TensorRef Tensor::empty(Layout layout) {
  const Reach reach = layout.reach();
  return TensorRef::make(Storage::allocate(bytes_in(reach, layout.dtype)), std::move(layout), -reach.low);
}

TensorRef Tensor::empty_on(DeviceMemory& memory, Layout layout) {
  const Reach reach = layout.reach();
  const size_t bytes = bytes_in(reach, layout.dtype);
  return TensorRef::make(Storage::on_device(Storage::Kind::Owned, memory.allocate(bytes), bytes),
                         std::move(layout), -reach.low);
}

TensorRef Tensor::meta(Layout layout) {
  const Reach reach = layout.reach();
  return TensorRef::make(Storage::meta(bytes_in(reach, layout.dtype)), std::move(layout), -reach.low);
}

TensorRef Tensor::over(Ref<Storage> storage, Layout layout, int64_t offset) {
  if (layout.sizes.size() != layout.strides.size()) {
    fail("the shape {} and the strides {} differ in length", to_string(layout.sizes),
         to_string(layout.strides));
  }
  const Reach reach = layout.reach();
  const int64_t capacity = static_cast<int64_t>(storage->size()) / element_size(layout.dtype);
  if (offset < 0 || (reach.high > 0 && (offset + reach.low < 0 || offset > capacity - reach.high))) {
    fail("a tensor of shape {} with strides {} at offset {} does not fit its storage of {} elements",
         to_string(layout.sizes), to_string(layout.strides), offset, capacity);
  }
  // An empty tensor may claim any offset, but its address must still be one that can be computed.
  return TensorRef::make(std::move(storage), std::move(layout), std::min(offset, capacity));
}

TensorRef Tensor::borrow(void* first, Layout layout, bool writable) {
  const Reach reach = layout.reach();
  std::byte* start = static_cast<std::byte*>(first) + reach.low * element_size(layout.dtype);
  return TensorRef::make(Storage::borrow(start, bytes_in(reach, layout.dtype), writable), std::move(layout),
                         -reach.low);
}

TensorRef Tensor::borrow_on_device(uint64_t first, Layout layout, bool writable,
                                   std::shared_ptr<DeviceBuffer> (*wrap)(uint64_t address)) {
  const Reach reach = layout.reach();
  Ref<Storage> storage =
      Storage::on_device(writable ? Storage::Kind::Borrowed : Storage::Kind::BorrowedReadOnly,
                         wrap(first + reach.low * element_size(layout.dtype)), bytes_in(reach, layout.dtype));
  return TensorRef::make(std::move(storage), std::move(layout), -reach.low);
}

TensorRef Tensor::view(Shape sizes, Shape strides, int64_t shift) const {
  return TensorRef::make(storage_, Layout{dtype(), std::move(sizes), std::move(strides)}, offset_ + shift);
}

int64_t Tensor::size(int64_t dim) const {
  if (rank() == 0) fail("dimension {} was asked of a tensor that has no dimensions", dim);
  return sizes()[wrap_dim(dim, rank())];
}

bool Tensor::may_overlap(const Tensor& other) const {
  const Reach mine = layout_.reach();
  const Reach theirs = other.layout_.reach();
  if (mine.high == 0 || theirs.high == 0) return false;
  const auto address = [](const Tensor& tensor, int64_t element) {
    return tensor.home_address() + element * element_size(tensor.dtype());
  };
  return address(*this, mine.low) < address(other, theirs.high) &&
         address(other, theirs.low) < address(*this, mine.high);
}

void Tensor::move_into(Ref<Storage> larger) {
  const auto bytes = static_cast<int64_t>(home_address() - larger->home_address());
  if (bytes % element_size(dtype()) != 0)
    refuse("two arguments overlap by part of an element; pass a copy of one");
  storage_ = std::move(larger);
  offset_ = bytes / element_size(dtype());
}

void Tensor::become(const Tensor& view) {
  ensure(view.storage_.get() == storage_.get(), "a tensor cannot change its storage");
  // A specialized graph may have folded the old shape.
  if (storage_->freeze()) storage_->edit();
  layout_ = view.layout_;
  offset_ = view.offset_;
}

}  // namespace rushlight::core
