#pragma once

#include <array>

#include "runtime/support/error.h"
#include "runtime/value/layout.h"
#include "runtime/value/storage.h"

namespace rushlight::core {

class Tensor;
using TensorRef = Ref<Tensor>;

/// How a tensor's values differ from the elements in its storage. Views inherit them.
enum class ViewFlags : uint64_t {
  None = 0,
  Conjugate = 1,
  Negative = 2,  ///< Only for floats and complex numbers.
  /// A padded batch that stands for a nested tensor, as operators/library/products/attention.py describes.
  Nested = 4,
  /// Integers that stand for floats. The upper bits hold the scale and the zero point; see encodings.h.
  Quantized = 8,
  PerChannel = 16,  ///< With Quantized. The tensor's `parts` hold the scales and zero points.
  Sparse = 32,      ///< The storage means nothing. The tensor's `parts` hold its indices and values.
};

constexpr ViewFlags operator^(ViewFlags a, ViewFlags b) {
  return static_cast<ViewFlags>(static_cast<uint64_t>(a) ^ static_cast<uint64_t>(b));
}
constexpr bool has_flag(ViewFlags flags, ViewFlags flag) {
  return (static_cast<uint64_t>(flags) & static_cast<uint64_t>(flag)) != 0;
}

/// A strided view of a storage. Tensors are shared by reference, so every holder sees the effect of `t_` or
/// `resize_`.
class Tensor final : public Counted {
 public:
  /// Does not check the bounds. Use `over` for that.
  Tensor(Ref<Storage> storage, Layout layout, int64_t offset, ViewFlags flags = ViewFlags::None)
      : flags_(flags), storage_(std::move(storage)), layout_(std::move(layout)), offset_(offset) {}

  /// Uninitialized.
  static TensorRef empty(Layout layout);
  static TensorRef empty(DType dtype, Shape sizes) {
    return empty(Layout::contiguous(dtype, std::move(sizes)));
  }
  static TensorRef empty_on(DeviceMemory& memory, Layout layout);
  static TensorRef meta(Layout layout, ViewFlags flags = ViewFlags::None);
  static TensorRef meta(const SymbolicLayout& layout, ViewFlags flags = ViewFlags::None);
  /// Fails unless every element lies inside the storage.
  static TensorRef over(Ref<Storage> storage, Layout layout, int64_t offset,
                        ViewFlags flags = ViewFlags::None);
  /// Wraps the host's memory. `first` is the address of the element at index zero.
  static TensorRef borrow(void* first, Layout layout, bool writable);
  /// The same on a GPU. `wrap` makes a buffer that starts at a given address.
  static TensorRef borrow_on_device(uint64_t first, Layout layout, bool writable,
                                    std::shared_ptr<DeviceBuffer> (*wrap)(uint64_t address));

  /// Another tensor on the same storage, whose first element is `shift` elements after this one's. The caller
  /// must ensure that it stays inside the storage.
  TensorRef view(Shape sizes, Shape strides, int64_t shift = 0) const;
  /// The same for the compiler. Only a meta tensor can have a view whose numbers vary.
  TensorRef view(Sizes sizes, Sizes strides, Size shift = 0) const;

  /// A tensor with this one's layout and offset, over a copy of its storage.
  TensorRef over_copy(Ref<Storage> copy) const {
    TensorRef tensor = TensorRef::make(std::move(copy), layout_, offset_, flags_);
    tensor->parts = parts;
    return tensor;
  }

  ViewFlags flags() const { return flags_; }
  bool has_flags() const { return flags_ != ViewFlags::None; }
  /// The same view, with each of these flags switched.
  TensorRef toggled(ViewFlags flags) const;
  /// Whether it has flags that `resolved` refuses, since only operators made for them know what they mean.
  bool is_encoded() const { return flags_ >= ViewFlags::Nested; }
  [[noreturn]] void refuse_flags() const;
  /// A new tensor without flags that holds this one's values, laid out as an elementwise result.
  TensorRef resolved() const;

  /// Whether a size, a stride or the offset varies. The accessors that give integers then throw InexactSize.
  bool is_symbolic() const { return static_cast<bool>(symbolic_); }
  SymbolicLayout symbolic_layout() const;
  Size symbolic_offset() const { return symbolic_ ? symbolic_->offset.simplified() : Size(offset_); }
  /// For templates: a reference to the layout, or the symbolic one. Hold the result in a `const auto&`.
  template <class N>
  decltype(auto) layout_as() const {
    if constexpr (std::same_as<N, Size>) {
      return symbolic_layout();
    } else {
      return layout();
    }
  }

  const Layout& layout() const {
    if (symbolic_) [[unlikely]]
      refuse_symbolic();
    return layout_;
  }
  DType dtype() const { return layout_.dtype; }
  const Shape& sizes() const { return layout().sizes; }
  const Shape& strides() const { return layout().strides; }
  int64_t rank() const { return layout_.rank(); }
  int64_t numel() const { return layout().numel(); }
  /// Takes negative dimensions too, and fails for one that the tensor lacks.
  int64_t size(int64_t dim) const;
  Size symbolic_size(int64_t dim) const;
  template <class N>
  N size_as(int64_t dim) const {
    if constexpr (std::same_as<N, Size>) {
      return symbolic_size(dim);
    } else {
      return size(dim);
    }
  }
  /// The position of the first element in the storage, in elements.
  int64_t offset() const { return symbolic_ ? symbolic_->offset.exact() : offset_; }
  Storage& storage() const { return *storage_; }
  bool is_meta() const { return storage_->is_meta(); }

  /// The element at index zero. Refuses a tensor with flags, whose values are not the stored ones.
  template <class T = std::byte>
  const T* data() const {
    ensure(!is_meta(), "a meta tensor was read");
    return reinterpret_cast<const T*>(storage_->data() + offset_of_values());
  }
  /// Like `data`, for writing. It may move the bytes, so call it before `data` on any operand.
  template <class T = std::byte>
  T* edit() const {
    return reinterpret_cast<T*>(storage_->edit() + offset_of_values());
  }

  /// Like `data` and `edit`, for work on a GPU.
  uint64_t data_on(DeviceMemory& memory) const { return storage_->data_on(memory) + offset_of_values(); }
  uint64_t edit_on(DeviceMemory& memory) const { return storage_->edit_on(memory) + offset_of_values(); }
  /// The address of the element at index zero, in the storage's home memory.
  uintptr_t home_address() const { return storage_->home_address() + byte_offset(); }

  /// Whether the two tensors' address ranges intersect.
  bool may_overlap(const Tensor& other) const;
  /// Changes this tensor in place to another's layout and storage.
  void become(const Tensor& view);
  /// Moves a borrowed tensor to a larger storage that holds the same memory.
  void move_into(Ref<Storage> larger);

  /// See ViewFlags. They never change, and views lack them.
  std::array<TensorRef, 2> parts;
  /// What `backward` has accumulated, if anything.
  TensorRef grad;
  /// Set on a result whose history is found only if it is needed. See DeferredCall in autograd/tape_entry.h.
  Ref<Counted> deferred_call;
  uint32_t deferred_position = 0;
  /// Whether it is a leaf that requires a gradient. The history of other tensors is on a tape.
  bool is_marked = false;
  /// Set if an earlier call computed it from a leaf. A tape that does not have that history lets no gradient
  /// pass through this tensor.
  bool has_expired_history = false;
  /// Set on a leaf from which some tensor with an expired history was computed.
  bool is_behind_expired_history = false;

 private:
  int64_t byte_offset() const { return offset_ * element_size(dtype()); }
  int64_t offset_of_values() const {
    if (has_flags()) [[unlikely]]
      refuse_flags();
    return byte_offset();
  }
  [[noreturn]] void refuse_symbolic() const;
  int64_t checked_dim(int64_t dim) const;
  static TensorRef make_symbolic(Ref<Storage> storage, SymbolicLayout layout, Size offset, ViewFlags flags);

  struct Symbolic final : Counted {
    SymbolicLayout layout;
    Size offset;
  };

  ViewFlags flags_;
  Ref<Storage> storage_;
  Layout layout_;
  int64_t offset_;
  Ref<Symbolic> symbolic_;  // If set, `layout_` gives only the dtype and the rank.
};

/// The tensor itself, unless it has flags.
inline TensorRef without_flags(Tensor& tensor) {
  return tensor.has_flags() ? tensor.resolved() : TensorRef(&tensor);
}

}  // namespace rushlight::core
