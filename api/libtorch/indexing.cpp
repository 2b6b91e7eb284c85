// Python's `t[...]`. Integers, slices and None make a view, and tensors then pick from that.

#include "api/libtorch/access.h"

namespace rushlight::libtorch {
namespace {

using indexing::TensorIndex;
using IndexKind = TensorIndex::Kind;

bool is_mask(const Tensor& tensor) { return tensor.scalar_type() == kBool || tensor.scalar_type() == kByte; }

/// A tensor without dimensions counts as the number in it.
TensorIndex plain_index(const TensorIndex& index) {
  if (index.kind != IndexKind::Positions || index.tensor.dim() != 0) return index;
  if (is_mask(index.tensor)) return index.tensor.item<bool>();
  return isIntegralType(index.tensor.scalar_type(), false) ? TensorIndex(index.tensor.item<int64_t>())
                                                           : index;
}

int64_t dims_taken_by(const TensorIndex& index) {
  if (index.kind == IndexKind::Positions) return is_mask(index.tensor) ? index.tensor.dim() : 1;
  return index.kind == IndexKind::Integer || index.kind == IndexKind::Range ? 1 : 0;
}

struct Selection {
  Selection(const Tensor& whole, ArrayRef<TensorIndex> indices) : view(whole) {
    int64_t left_over = whole.dim();
    for (const TensorIndex& index : indices) left_over -= dims_taken_by(index);
    if (left_over < 0) detail::fail(str("there are too many indices for a tensor of sizes ", whole.sizes()));
    for (const TensorIndex& given : indices) {
      const TensorIndex index = plain_index(given);
      switch (index.kind) {
        case IndexKind::Integer: view = view.select(dim_, index.integer); break;
        case IndexKind::Range:
          view = view.slice(dim_++, index.slice.start, index.slice.stop, index.slice.step);
          break;
        case IndexKind::Rest: dim_ += std::exchange(left_over, 0); break;
        case IndexKind::NewAxis: view = view.unsqueeze(dim_++); break;
        case IndexKind::Boolean:
          view = view.unsqueeze(dim_);
          pick(zeros({index.integer}, kLong));
          break;
        case IndexKind::Positions: pick(index.tensor);
      }
    }
  }

  Tensor view;
  List<optional<Tensor>> positions;

 private:
  void pick(const Tensor& tensor) {
    for (; covered_ < dim_; ++covered_) positions.push_back(nullopt);
    positions.push_back(tensor);
    covered_ = dim_ += dims_taken_by(tensor);
  }

  int64_t dim_ = 0;
  int64_t covered_ = 0;  // The dimensions that `positions` accounts for.
};

}  // namespace

Tensor Tensor::index(ArrayRef<TensorIndex> indices) const {
  const Selection selection(*this, indices);
  if (!selection.positions.empty()) return selection.view.index(selection.positions);
  return selection.view.is_same(*this) ? alias() : selection.view;
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Tensor& values) const {
  const Selection selection(*this, indices);
  Tensor source = values;
  // As in NumPy, the values may have further dimensions of size 1 in front.
  while (source.dim() > 0 && source.size(0) == 1) source = source.squeeze(0);
  selection.positions.empty() ? selection.view.copy_(source)
                              : selection.view.index_put_(selection.positions, source);
  return const_cast<Tensor&>(*this);
}

Tensor& Tensor::index_put_(ArrayRef<TensorIndex> indices, const Scalar& value) const {
  return index_put_(indices, scalar_tensor(value, options()));
}

Tensor Tensor::index(std::initializer_list<TensorIndex> indices) const {
  return index(ArrayRef<TensorIndex>(indices));
}

Tensor& Tensor::index_put_(std::initializer_list<TensorIndex> indices, const Tensor& values) const {
  return index_put_(ArrayRef<TensorIndex>(indices), values);
}

Tensor& Tensor::index_put_(std::initializer_list<TensorIndex> indices, const Scalar& value) const {
  return index_put_(ArrayRef<TensorIndex>(indices), value);
}

}  // namespace rushlight::libtorch
