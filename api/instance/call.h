#pragma once

#include "api/instance/instance.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {

class Pullback;

/// One call of a method. While it lives it has the instance's turn, and values come from the
/// instance's pool, so a binding converts arguments and results without touching the heap.
class Call {
 public:
  Call(Instance& instance, const Entry& entry, Instance::Turn turn);
  Call(Instance& instance, const Entry& entry) : Call(instance, entry, instance.take_turn()) {}

  /// The tensor through which the model sees the host's memory. It lasts as long as the call.
  TensorRef lend(void* first, Layout&& layout, bool writable);
  /// A value that the host keeps, with each borrowed tensor in it lent anew.
  Value lend(const Value& value);

  /// Any borrowed tensor in an argument must have come from `lend`.
  void add(Value argument) { arguments_.push_back(std::move(argument)); }
  void add(std::string_view keyword, Value argument) { keywords_.emplace_back(keyword, std::move(argument)); }

  /// Checks the arguments and runs the method, once. Whether that fails or not, the module is left
  /// with copies of whatever lent memory it has stored. With a pullback, the call is recorded in that.
  Value run(Watcher* watcher = nullptr, Pullback* pullback = nullptr);
  /// Instead of that: compiles for such a call, and leaves the module and the arguments as they are.
  void prepare(Watcher* watcher = nullptr);
  /// Or: the arguments are gradients, and the result is what `Pullback::pull` makes of them.
  Value run_backward(const Pullback& pullback, bool with_parameters, Watcher* watcher = nullptr);

 private:
  struct Loan {
    TensorRef tensor;
    const Tensor* original;  ///< The host's own handle, if it has one.
  };

  template <class Work>
  Value complete(Watcher* watcher, const Work& work);
  template <class Work>
  Value complete_and_report(Watcher* watcher, const Work& work);
  Value lend_leaf(const Value& leaf);
  const Value* find_keyword(std::string_view name) const;
  void bind_arguments();
  [[noreturn]] void reject(std::string_view fault) const;
  Value release_leaf(const Value& leaf);
  static void take_over(Storage& storage);
  bool is_kept(const Storage& storage) const;
  void end_loans();

  // For a module on a GPU, in call_on_device.cpp.
  Ref<Storage> lend_to_device(Storage& memory);
  void join_overlapping_loans();
  void end_loans_on_device();
  Value deliver(const Value& leaf);

  Instance& instance_;
  const Entry& entry_;
  Instance::Turn turn_;
  Pool::Scope scope_;
  LibraryFloatScope float_scope_;
  SmallVector<Value, 8> arguments_;  // The module first.
  SmallVector<std::pair<std::string_view, Value>, 1> keywords_;
  size_t positional_count_ = 0;
  SmallVector<Loan, 4> loans_;
  bool has_device_argument_ = false;
  SmallVector<std::pair<const Storage*, Ref<Storage>>, 1> delivered_copies_;
  SmallVector<Value, 1> objects_;  // Passed or returned. Like the module, they outlive the call.
};

}  // namespace rushlight::core
