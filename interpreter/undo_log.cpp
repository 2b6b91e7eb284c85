#include "interpreter/undo_log.h"

#include <algorithm>
#include <cstring>

namespace rushlight::core {
namespace {

/// In the log, this follows the bytes that it describes, so that the log can be read from its end.
struct SavedRun {
  std::byte* address;
  size_t bytes;
};

}  // namespace

/// The elements to save, as a loop nest over runs of neighbouring bytes.
struct UndoLog::Walk {
  struct Axis {
    int64_t extent;
    int64_t bytes;
    int64_t index_stride;
  };

  /// Merges into the run every axis that continues it.
  void lengthen_run() {
    const auto continues = [&](const Axis& axis) {
      return axis.extent == 1 || (axis.bytes == run && axis.index_stride == 0);
    };
    for (auto axis = std::ranges::find_if(axes, continues); axis != axes.end();
         axis = std::ranges::find_if(axes, continues)) {
      run *= axis->extent;
      axes.erase(axis);
    }
  }

  int64_t run;
  int64_t jump = 0;   // The bytes from one index to the next.
  int64_t limit = 1;  // Of the indices.
  SmallVector<Axis, 8> axes{};
};

void UndoLog::save(const Tensor& tensor) {
  if (tensor.numel() == 0) return;
  Walk walk{element_size(tensor.dtype())};
  for (int64_t dim = 0; dim < tensor.rank(); ++dim)
    walk.axes.push_back({tensor.sizes()[dim], tensor.strides()[dim] * walk.run, 0});
  walk.lengthen_run();
  const int64_t only_index = 0;
  save_runs(walk, 0, begin_write(tensor), &only_index);
}

bool UndoLog::save(const Tensor& tensor, int64_t dim, const Tensor& index) {
  if (index.numel() == 0) return true;
  const int64_t element = element_size(tensor.dtype());
  Walk walk{element, tensor.strides()[dim] * element, tensor.sizes()[dim]};
  for (int64_t axis = 0; axis < index.rank(); ++axis)
    walk.axes.push_back(
        {index.sizes()[axis], axis == dim ? 0 : tensor.strides()[axis] * element, index.strides()[axis]});
  walk.lengthen_run();
  std::byte* first = begin_write(tensor);
  return save_runs(walk, 0, first, index.data<int64_t>());
}

void UndoLog::roll_back() noexcept {
  while (used_ > 0) {
    SavedRun run{};
    std::memcpy(&run, data_ + used_ - sizeof(run), sizeof(run));
    used_ -= sizeof(run) + run.bytes;
    std::memcpy(run.address, data_ + used_, run.bytes);
  }
  for (; !versions_.empty(); versions_.pop_back()) versions_.back().first->rewind_to(versions_.back().second);
}

/// The first write to a tensor may move its bytes, so that has to happen before their addresses are kept.
std::byte* UndoLog::begin_write(const Tensor& tensor) {
  Storage& storage = tensor.storage();
  if (versions_.empty() || versions_.back().first.get() != &storage)
    versions_.emplace_back(Ref<Storage>(&storage), storage.version());
  return tensor.edit();
}

bool UndoLog::save_runs(const Walk& walk, size_t axis, std::byte* first, const int64_t* index) {
  if (axis == walk.axes.size()) {
    if (*index < 0 || *index >= walk.limit) return false;
    push(first + *index * walk.jump, walk.run);
    return true;
  }
  const auto [extent, bytes, index_stride] = walk.axes[axis];
  for (int64_t step = 0; step < extent; ++step) {
    if (!save_runs(walk, axis + 1, first + step * bytes, index + step * index_stride)) return false;
  }
  return true;
}

void UndoLog::push(std::byte* address, size_t bytes) {
  const SavedRun run{address, bytes};
  const size_t end = used_ + bytes + sizeof(run);
  if (end > capacity_) grow(end);
  std::memcpy(data_ + used_, address, bytes);
  std::memcpy(data_ + used_ + bytes, &run, sizeof(run));
  used_ = end;
}

void UndoLog::grow(size_t bytes) {
  const size_t capacity = std::max(bytes, 2 * capacity_);
  auto* larger = static_cast<std::byte*>(Pool::allocate_buffer(capacity));
  std::copy_n(data_, used_, larger);
  Pool::release(std::exchange(data_, larger));
  capacity_ = capacity;
}

}  // namespace rushlight::core
