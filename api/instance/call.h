#pragma once

#include "api/instance/call_outcome.h"
#include "api/instance/instance.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {

class Pullback;

/// One call of a method. While it lives, it holds the instance's lock and values are allocated from the
/// instance's pool, so a binding can convert arguments and results without touching the heap.
class Call {
 public:
  Call(Instance& instance, const Entry& entry, Instance::Turn turn);
  Call(Instance& instance, const Entry& entry) : Call(instance, entry, instance.take_turn()) {}

  /// Wraps the host's memory in a tensor for the model. The tensor is valid until the call ends.
  TensorRef lend(void* first, Layout&& layout, bool writable);
  /// Copies a value that the host holds, wrapping each borrowed tensor in it as above.
  Value lend(const Value& value);

  /// Any borrowed tensor in an argument must have come from `lend`.
  void add(Value argument) { arguments_.push_back(std::move(argument)); }
  void add(std::string_view keyword, Value argument) { keywords_.emplace_back(keyword, std::move(argument)); }

  /// The call as it has been put together, such as "forward(float32[8], gain=0.5)". Only before it is run.
  std::string text() const { return text(arguments_.size() - 1); }

  /// Checks the arguments and runs the method. Call it at most once. Whether it fails or not, any lent memory
  /// that the module has stored is replaced by a copy. If `pullback` is given, the call is recorded in it.
  Value run(Watcher* watcher = nullptr, Pullback* pullback = nullptr);
  /// An alternative to `run` for arguments that are shared with the module and not lent: checks them, and has
  /// `work` run the method on `self`.
  Value run_shared(const Value& self, const std::function<Value(std::span<Value>)>& work);
  /// An alternative to `run`: compiles for these arguments, and leaves them and the module unchanged.
  void prepare(Watcher* watcher = nullptr);
  /// Like `prepare`, and then times the kernels in a few more calls on copies. Describes the last of them.
  CallOutcome measure(Watcher* watcher = nullptr);
  /// An alternative to `run`: treats the arguments as gradients, and returns the result of `Pullback::pull`.
  Value run_backward(const Pullback& pullback, bool with_parameters, Watcher* watcher = nullptr);

 private:
  struct Loan {
    TensorRef tensor;
    const Tensor* original;  ///< The host's own handle, if it has one.
  };

  Setting<bool> enter(Watcher* watcher);
  template <class Work>
  Value complete(Watcher* watcher, const Work& work);
  template <class Work>
  Value complete_and_report(Watcher* watcher, const Work& work);
  Value lend_leaf(const Value& leaf);
  const Value* find_keyword(std::string_view name) const;
  void bind_arguments();
  std::string text(size_t positional_count) const;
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
