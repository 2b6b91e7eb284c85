#pragma once

#include "api/eager/callee.h"

namespace rushlight::core {

/// A loaded model in eager mode. The host holds its very tensors, and its calls use the thread's gradient
/// mode and random stream.
class SharedModule {
 public:
  using Keywords = std::span<const std::pair<std::string_view, Value>>;

  static std::shared_ptr<SharedModule> load(const Input& input, std::optional<int> gpu);
  /// The model that has this module, or null.
  static std::shared_ptr<SharedModule> owner_of(const Value& object);
  ~SharedModule();

  const Value& root() const { return root_; }
  /// Hold it to read or write attributes.
  std::unique_lock<std::recursive_mutex> take_turn() const { return std::unique_lock(mutex_); }
  /// It lasts while the turn does.
  Instance& instance() const { return *instance_; }

  static const Function& find_method(const Value& self, std::string_view name);
  Value call(const Value& self, std::string_view name, std::span<const Value> arguments, Keywords keywords);
  /// Runs a backward pass with the executors of the method that was recorded last, unless the module is busy
  /// or on another device. The caller holds the shared tape's lock.
  bool try_backward(std::optional<int> gpu, const std::function<void(Method&, Context&)>& walk);

  void set_attribute(const Value& self, std::string_view name, const Value& value);
  void train(const Value& self, bool on);
  void expect_gradients() { expects_gradients_ = true; }
  void convert(const Value& self, DType dtype);
  void move(std::optional<int> gpu);
  std::shared_ptr<SharedModule> clone(bool keeps_marks);

 private:
  static std::shared_ptr<SharedModule> adopt(std::shared_ptr<Instance> instance, std::optional<int> gpu,
                                             int threads);
  SharedModule(std::shared_ptr<Instance> instance, std::optional<int> gpu, int threads);

  void replace_engine(std::optional<int> gpu, int threads);
  Callee& callee_of(const Value& self, std::string_view name);
  Value deliver(const Value& result) const;

  mutable std::recursive_mutex mutex_;
  std::weak_ptr<SharedModule> self_;
  std::shared_ptr<Instance> instance_;
  Value root_;
  std::optional<int> gpu_;
  int threads_;
  std::deque<Callee> callees_;
  std::atomic<bool> expects_gradients_{false};
};

}  // namespace rushlight::core
