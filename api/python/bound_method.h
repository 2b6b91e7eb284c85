#pragma once

#include "api/python/converter.h"

namespace rushlight::core {

/// Takes the instance's lock. It releases the GIL while it waits, because the lock's holder may need the GIL
/// to finish.
Instance::Turn wait_for_turn(const Instance& instance);

/// A method of an instance, as Python calls it.
class BoundMethod {
 public:
  BoundMethod(std::shared_ptr<Instance> instance, const Entry& entry)
      : instance_(std::move(instance)), entry_(entry) {}

  const Entry& entry() const { return entry_; }
  /// `positional` is a tuple, and `keywords` a dict or null.
  nb::object call(PyObject* positional, PyObject* keywords, Pullback* pullback = nullptr);
  void prepare(PyObject* positional, PyObject* keywords);
  CallOutcome measure(PyObject* positional);

 private:
  void add_arguments(Call& call, Converter& converter, PyObject* positional, PyObject* keywords) const;
  Value run(Call& call, uint64_t bulk, Pullback* pullback);

  std::shared_ptr<Instance> instance_;
  const Entry& entry_;
  // The instance's turn guards these.
  uint64_t quick_below_ = 0;  // Calls whose Converter::bulk is below this have proved to be quick.
  uint32_t call_count_ = 0;
};

}  // namespace rushlight::core
