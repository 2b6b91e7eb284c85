#include "runtime/value/tensor.h"

#include <array>
#include <cstring>
#include <functional>

#include "runtime/value/device_memory.h"

namespace rushlight::core {
namespace {

size_t bytes_in(Reach reach, DType dtype) { return (reach.high - reach.low) * element_size(dtype); }

/// The bits to switch in each of the words of an element.
template <class Word, size_t Parts>
using SignMasks = std::array<Word, Parts>;

template <class Word, size_t Parts>
void copy_with_signs(std::byte* to, const Layout& to_layout, const std::byte* from, const Layout& from_layout,
                     const SignMasks<Word, Parts>& masks, size_t dim) {
  constexpr auto bytes = static_cast<int64_t>(sizeof(masks));
  const bool is_scalar = to_layout.sizes.empty();
  const int64_t count = is_scalar ? 1 : to_layout.sizes[dim];
  const int64_t to_step = is_scalar ? 0 : to_layout.strides[dim] * bytes;
  const int64_t from_step = is_scalar || count == 1 ? 0 : from_layout.strides[dim] * bytes;
  if (dim + 1 < to_layout.sizes.size()) {
    for (int64_t index = 0; index < count; ++index)
      copy_with_signs(to + index * to_step, to_layout, from + index * from_step, from_layout, masks, dim + 1);
    return;
  }
  for (int64_t index = 0; index < count; ++index) {
    SignMasks<Word, Parts> words;
    std::memcpy(&words, from + index * from_step, bytes);
    for (size_t part = 0; part < Parts; ++part) words[part] ^= masks[part];
    std::memcpy(to + index * to_step, &words, bytes);
  }
}

template <class Word>
void resolve_into(const Tensor& result, const Tensor& stored, ViewFlags flags) {
  const auto sign_if = [](bool negates) {
    return static_cast<Word>(Word{negates} << (8 * sizeof(Word) - 1));
  };
  const auto copy = [&](const auto& masks) {
    copy_with_signs(result.edit(), result.layout(), stored.data(), stored.layout(), masks, 0);
  };
  const bool negates = has_flag(flags, ViewFlags::Negative);
  if (!is_complex(stored.dtype())) return copy(SignMasks<Word, 1>{sign_if(negates)});
  copy(SignMasks<Word, 2>{sign_if(negates), sign_if(negates != has_flag(flags, ViewFlags::Conjugate))});
}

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

TensorRef Tensor::meta(Layout layout, ViewFlags flags) {
  const Reach reach = layout.reach();
  return TensorRef::make(Storage::meta(bytes_in(reach, layout.dtype)), std::move(layout), -reach.low, flags);
}

TensorRef Tensor::make_symbolic(Ref<Storage> storage, SymbolicLayout layout, Size offset, ViewFlags flags) {
  for (Size& size : layout.sizes) size = settled(size);
  layout = simplified(std::move(layout));
  offset = offset.simplified();
  TensorRef tensor = TensorRef::make(std::move(storage), sample_of(layout), offset.sample(), flags);
  if (is_constant(layout) && offset.is_constant()) return tensor;
  ensure(tensor->is_meta(), "a tensor with elements cannot have sizes that vary");
  tensor->symbolic_ = Ref<Symbolic>::make();
  tensor->symbolic_->layout = std::move(layout);
  tensor->symbolic_->offset = offset;
  return tensor;
}

TensorRef Tensor::meta(const SymbolicLayout& layout, ViewFlags flags) {
  const SymbolicReach reach = layout.reach();
  return make_symbolic(Storage::meta((reach.high - reach.low) * element_size(layout.dtype)), layout,
                       -reach.low, flags);
}

TensorRef Tensor::over(Ref<Storage> storage, Layout layout, int64_t offset, ViewFlags flags) {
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
  const int64_t farthest = std::max(capacity, int64_t{1} << 48);
  return TensorRef::make(std::move(storage), std::move(layout), std::min(offset, farthest), flags);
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

TensorRef Tensor::view(Sizes sizes, Sizes strides, Size shift) const {
  return make_symbolic(storage_, {dtype(), std::move(sizes), std::move(strides)}, symbolic_offset() + shift,
                       flags_);
}

TensorRef Tensor::toggled(ViewFlags flags) const {
  TensorRef tensor = TensorRef::make(storage_, layout_, offset_, flags_ ^ flags);
  tensor->symbolic_ = symbolic_;
  return tensor;
}

SymbolicLayout Tensor::symbolic_layout() const {
  return symbolic_ ? simplified(symbolic_->layout) : symbolic(layout_);
}

void Tensor::refuse_symbolic() const {
  throw InexactSize(fmt::format("it needs the exact layout of {}", to_string(symbolic_layout())));
}

TensorRef Tensor::view(Shape sizes, Shape strides, int64_t shift) const {
  return TensorRef::make(storage_, Layout{dtype(), std::move(sizes), std::move(strides)}, offset() + shift,
                         flags_);
}

TensorRef Tensor::resolved() const {
  if (is_encoded()) refuse_flags();
  const Layout* own = &layout_;
  TensorRef result = empty(layout_following(dtype(), sizes(), {&own, 1}));
  if (numel() == 0) return result;
  const TensorRef stored = toggled(flags_);
  switch (element_size(part_dtype(dtype()))) {
    case 2: resolve_into<uint16_t>(*result, *stored, flags_); break;
    case 4: resolve_into<uint32_t>(*result, *stored, flags_); break;
    default: resolve_into<uint64_t>(*result, *stored, flags_);
  }
  return result;
}

void Tensor::refuse_flags() const {
  if (has_flag(flags_, ViewFlags::Quantized))
    refuse("a quantized tensor is not supported here; call dequantize() on it in the model");
  if (has_flag(flags_, ViewFlags::Sparse))
    refuse("a sparse tensor is not supported here; call to_dense() on it in the model");
  if (has_flag(flags_, ViewFlags::Nested))
    refuse("nested tensors are only supported between the layers of a TransformerEncoder");
  refuse("a conjugate or negative view is not supported here; call resolve_conj() and resolve_neg() first");
}

int64_t Tensor::checked_dim(int64_t dim) const {
  if (dim != 0 && has_flag(flags_, ViewFlags::Nested)) refuse_flags();
  if (rank() == 0) fail("dimension {} was asked of a tensor that has no dimensions", dim);
  return wrap_dim(dim, rank());
}

int64_t Tensor::size(int64_t dim) const {
  return symbolic_ ? symbolic_size(dim).exact() : layout_.sizes[checked_dim(dim)];
}

Size Tensor::symbolic_size(int64_t dim) const {
  return symbolic_ ? symbolic_->layout.sizes[checked_dim(dim)].simplified()
                   : Size(layout_.sizes[checked_dim(dim)]);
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
  // A specialized graph may have folded the old shape.
  if (storage_->freeze()) storage_->edit();
  storage_ = view.storage_;
  layout_ = view.layout_;
  offset_ = view.offset_;
}

}  // namespace rushlight::core
