#pragma once

#include <vector>

#include "runtime/support/context.h"
#include "runtime/value/tensor.h"

namespace rushlight::core {

/// A stack of the elements that a specialized graph has overwritten in the caller's tensors. It grows as
/// needed and keeps its memory, so a hot call allocates nothing.
class UndoLog {
 public:
  UndoLog() = default;
  UndoLog(const UndoLog&) = delete;
  UndoLog& operator=(const UndoLog&) = delete;
  ~UndoLog() { Pool::release(data_); }

  void save(const Tensor& tensor);
  /// Saves the elements that a scatter along `dim` changes. Returns false if an index is out of range.
  bool save(const Tensor& tensor, int64_t dim, const Tensor& index);

  /// Puts everything back, the latest first, and empties the log.
  void roll_back() noexcept;
  void clear() noexcept {
    used_ = 0;
    versions_.clear();
  }
  bool is_empty() const { return versions_.empty(); }

 private:
  struct Walk;

  std::byte* begin_write(const Tensor& tensor);
  bool save_runs(const Walk& walk, size_t axis, std::byte* first, const int64_t* index);
  void push(std::byte* address, size_t bytes);
  void grow(size_t bytes);

  std::byte* data_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
  /// The storages, kept alive, with their versions before the writes. The tape must not see an undone write.
  std::vector<std::pair<Ref<Storage>, uint64_t>> versions_;
};

/// Rolls the context's undo log back when it goes out of scope, unless it has been committed.
class Transaction {
 public:
  explicit Transaction(Context& context) : context_(context) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() {
    if (context_.undo_log && !context_.undo_log->is_empty()) context_.undo_log->roll_back();
  }

  void commit() const {
    if (context_.undo_log) context_.undo_log->clear();
  }

 private:
  Context& context_;
};

}  // namespace rushlight::core
