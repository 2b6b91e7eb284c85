#include "api/python/bound_method.h"

#include <algorithm>
#include <chrono>

#include "api/python/signal_watcher.h"

namespace rushlight::core {
namespace {

/// Releasing the GIL would be a noticeable share of a shorter call.
constexpr std::chrono::microseconds longest_quick_call{20};
constexpr uint32_t calls_between_timings = 64;

}  // namespace

Instance::Turn wait_for_turn(const Instance& instance) {
  SignalWatcher::check_outside_handler();
  if (Instance::Turn turn = instance.try_turn()) return turn;
  const nb::gil_scoped_release others_may_run;
  return instance.take_turn();
}

nb::object BoundMethod::call(PyObject* positional, PyObject* keywords, Pullback* pullback) {
  Call call(*instance_, entry_, wait_for_turn(*instance_));
  Converter converter(instance_, &call);
  add_arguments(call, converter, positional, keywords);
  Value result;
  try {
    result = run(call, converter.bulk(), pullback);
  } catch (...) {
    converter.write_back();
    throw;
  }
  converter.write_back();
  return converter.to_python(result);
}

void BoundMethod::prepare(PyObject* positional, PyObject* keywords) {
  Call call(*instance_, entry_, wait_for_turn(*instance_));
  Converter converter(instance_, &call);
  add_arguments(call, converter, positional, keywords);
  SignalWatcher watcher(false);
  call.prepare(&watcher);
}

CallOutcome BoundMethod::measure(PyObject* positional) {
  Call call(*instance_, entry_, wait_for_turn(*instance_));
  Converter converter(instance_, &call);
  add_arguments(call, converter, positional, nullptr);
  SignalWatcher watcher(false);
  return call.measure(&watcher);
}

void BoundMethod::add_arguments(Call& call, Converter& converter, PyObject* positional,
                                PyObject* keywords) const try {
  const std::span<const Parameter> parameters = entry_.parameters();
  for (size_t i = 0; i < static_cast<size_t>(Py_SIZE(positional)); ++i) {
    const Type* wanted = i < parameters.size() ? parameters[i].type.get() : nullptr;
    call.add(converter.from_python(PyTuple_GetItem(positional, static_cast<Py_ssize_t>(i)), wanted));
  }
  if (keywords == nullptr) return;
  for (const auto [keyword, argument] : nb::borrow<nb::dict>(keywords)) {
    const char* name = PyUnicode_AsUTF8AndSize(keyword.ptr(), nullptr);
    if (name == nullptr) throw nb::python_error();
    const auto found = std::ranges::find(parameters, name, &Parameter::name);
    call.add(name, converter.from_python(argument, found != parameters.end() ? found->type.get() : nullptr));
  }
} catch (Error& error) {
  error.add_frame("the arguments of " + entry_.signature());
  throw;
}

Value BoundMethod::run(Call& call, uint64_t bulk, Pullback* pullback) {
  const bool seems_quick = bulk < quick_below_;
  SignalWatcher watcher(seems_quick);
  if (seems_quick && ++call_count_ % calls_between_timings != 0) return call.run(&watcher, pullback);
  const auto start = std::chrono::steady_clock::now();
  Value result = call.run(&watcher, pullback);
  const bool was_quick = std::chrono::steady_clock::now() - start < longest_quick_call;
  quick_below_ = was_quick ? std::max(quick_below_, bulk + 1) : std::min(quick_below_, bulk);
  return result;
}

}  // namespace rushlight::core
