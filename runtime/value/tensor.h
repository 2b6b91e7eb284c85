#pragma once

#include "runtime/support/error.h"
#include "runtime/value/layout.h"
#include "runtime/value/storage.h"

namespace rushlight::core {

class Tensor;
using TensorRef = Ref<Tensor>;

/// A strided view of a storage. It has an identity: `t_` and `resize_` change it for all who hold it.
class Tensor final : public Counted {
 public:
  /// Unchecked; `over` is the checked way.
  Tensor(Ref<Storage> storage, Layout layout, int64_t offset)
      : storage_(std::move(storage)), layout_(std::move(layout)), offset_(offset) {}

  /// Uninitialized.
  static TensorRef empty(Layout layout);
  static TensorRef empty(DType dtype, Shape sizes) {
    return empty(Layout::contiguous(dtype, std::move(sizes)));
  }
  static TensorRef meta(Layout layout);
  /// Fails unless every element lies inside the storage.
  static TensorRef over(Ref<Storage> storage, Layout layout, int64_t offset);
  /// Wraps the host's memory. `first` is the address of the element at index zero.
  static TensorRef borrow(void* first, Layout layout, bool writable);

  /// Another tensor on the same storage, whose first element is `shift` elements after this one's.
  /// The caller answers for its staying inside the storage.
  TensorRef view(Shape sizes, Shape strides, int64_t shift = 0) const;

  const Layout& layout() const { return layout_; }
  DType dtype() const { return layout_.dtype; }
  const Shape& sizes() const { return layout_.sizes; }
  const Shape& strides() const { return layout_.strides; }
  int64_t rank() const { return layout_.rank(); }
  int64_t numel() const { return layout_.numel(); }
  /// Takes negative dimensions too, and fails for one that the tensor lacks.
  int64_t size(int64_t dim) const;
  /// Of the first element in the storage, in elements.
  int64_t offset() const { return offset_; }
  Storage& storage() const { return *storage_; }
  bool is_meta() const { return storage_->is_meta(); }

  /// The element at index zero.
  template <class T = std::byte>
  const T* data() const {
    ensure(!is_meta(), "a meta tensor was read");
    return reinterpret_cast<const T*>(storage_->data() + offset_ * element_size(dtype()));
  }
  /// The same, to write to. May move the bytes, so call it before `data` on any operand.
  template <class T = std::byte>
  T* edit() const {
    return reinterpret_cast<T*>(storage_->edit() + offset_ * element_size(dtype()));
  }

  /// Whether the two tensors' address ranges meet.
  bool may_overlap(const Tensor& other) const;
  /// Changes this tensor's shape in place, to that of a view of the same storage.
  void become(const Tensor& view);

 private:
  Ref<Storage> storage_;
  Layout layout_;
  int64_t offset_;
};

}  // namespace rushlight::core
