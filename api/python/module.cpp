#define RUSHLIGHT_DEFINES_NUMPY_API

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "api/python/bound_method.h"
#include "api/python/device_array.h"
#include "api/python/errors.h"
#include "api/python/gradients.h"
#include "api/python/operators.h"
#include "api/python/options.h"
#include "api/python/signal_watcher.h"
#include "api/report/report.h"
#include "cuda/backend.h"

namespace rushlight::core {
namespace {

using namespace nb::literals;

class Module {
 public:
  explicit Module(std::shared_ptr<Instance> given) : instance(std::move(given)) {
    for (const Entry& entry : instance->entries()) {
      const nb::object method = nb::cast(BoundMethod(instance, entry));
      methods[to_python_text(entry.name())] = method;
      // Only a module with hooks has `__call__`, which runs them around `forward`.
      if (entry.name() == "__call__" || (entry.name() == "forward" && forward_ == nullptr)) {
        forward_ = nb::inst_ptr<BoundMethod>(method);
      }
    }
  }

  BoundMethod& method(std::string_view name) const {
    return *nb::inst_ptr<BoundMethod>(methods[to_python_text(instance->entry(name).name())]);
  }
  BoundMethod& forward() const { return forward_ != nullptr ? *forward_ : method("forward"); }

  /// Runs a function of the instance while holding its lock.
  template <class Function, class... Ts>
  auto in_turn(Function function, Ts&&... arguments) const {
    const Instance::Turn turn = wait_for_turn(*instance);
    return std::invoke(function, *instance, std::forward<Ts>(arguments)...);
  }

  std::shared_ptr<Instance> instance;
  nb::dict methods;

 private:
  BoundMethod* forward_ = nullptr;
};

// Calls and method lookups fill the types' slots directly, past nanobind's dispatch.

template <class T, class Work>
PyObject* in_slot(PyObject* self, const Work& work) noexcept {
  try {
    if (!nb::inst_ready(self)) fail("a module and its methods come from rushlight.load");
    return work(*nb::inst_ptr<T>(self)).release().ptr();
  } catch (...) {
    raise_in_python();
    return nullptr;
  }
}

PyObject* call_method(PyObject* self, PyObject* positional, PyObject* keywords) {
  return in_slot<BoundMethod>(self, [&](BoundMethod& method) { return method.call(positional, keywords); });
}

PyObject* call_module(PyObject* self, PyObject* positional, PyObject* keywords) {
  return in_slot<Module>(self, [&](Module& module) { return module.forward().call(positional, keywords); });
}

/// The names of the class's attributes that come before the model's methods. `explain` is not among them,
/// because programs that are older than it reach a model's method of that name this way.
PyObject* own_attributes = nullptr;

PyObject* find_in_module(PyObject* self, PyObject* name) {
  PyObject* method =
      nb::inst_ready(self) ? PyDict_GetItem(nb::inst_ptr<Module>(self)->methods.ptr(), name) : nullptr;
  const bool is_hidden = method == nullptr || PySet_Contains(own_attributes, name) == 1;
  return is_hidden ? PyObject_GenericGetAttr(self, name) : Py_NewRef(method);
}

PyType_Slot method_slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_method)}, {0, nullptr}};
PyType_Slot module_slots[] = {{Py_tp_call, reinterpret_cast<void*>(call_module)},
                              {Py_tp_getattro, reinterpret_cast<void*>(find_in_module)},
                              {0, nullptr}};

Module load(const Input& input, const Options& options) {
  std::shared_ptr<Instance> instance;
  {
    SignalWatcher::check_outside_handler();
    SignalWatcher watcher(false);
    instance = Instance::load(input, options, {.watcher = &watcher});
  }
  return Module(std::move(instance));
}

nb::dict parameters(const Module& module) {
  nb::dict arrays;
  for (auto& [name, tensor] : module.in_turn(&Instance::parameters)) {
    arrays[to_python_text(name)] = Converter(module.instance).to_python(std::move(tensor));
  }
  return arrays;
}

nb::object get_attribute(const Module& module, std::string_view name) {
  return Converter(module.instance).to_python(module.in_turn(&Instance::get_attribute, name));
}

void set_attribute(const Module& module, std::string_view name, nb::handle value) {
  const Instance::Turn turn = wait_for_turn(*module.instance);
  Converter converter(module.instance);
  module.instance->set_attribute(name, converter.from_python(value));
}

nb::dict extra_files(const Module& module) {
  nb::dict files;
  for (const auto& [name, bytes] : module.instance->extra_files()) {
    files[to_python_text(name)] = nb::bytes(bytes.data(), bytes.size());
  }
  return files;
}

nb::dict stats(const Module& module) {
  const AllStats stats = module.in_turn(&Instance::stats);
  nb::dict counters;
  for (const auto& [name, counter] : stats_by_name) counters[name] = stats.*counter;
  return counters;
}

std::pair<uint64_t, uint64_t> rng_state(const Module& module) {
  const RngState state = module.in_turn(&Instance::rng_state);
  return {state.seed, state.offset};
}

void set_rng_state(const Module& module, std::pair<uint64_t, uint64_t> state) {
  module.in_turn(&Instance::set_rng_state, RngState{state.first, state.second});
}

nb::object train(nb::handle self, bool on) {
  nb::cast<Module&>(self).in_turn(&Instance::train, on);
  return nb::borrow(self);
}

nb::object call(const Module& module, std::string_view name, const nb::args& positional,
                const nb::kwargs& keywords) {
  return module.method(name).call(positional.ptr(), keywords.ptr());
}

nb::tuple vjp(const Module& module, const nb::args& positional, std::optional<std::vector<int64_t>> inputs,
              std::optional<std::string_view> name) {
  BoundMethod& method = name ? module.method(*name) : module.forward();
  auto pullback = std::make_shared<Pullback>(module.instance, method.entry(), std::move(inputs));
  const nb::object outputs = method.call(positional.ptr(), nullptr, pullback.get());
  return nb::make_tuple(outputs, Backward{std::move(pullback)});
}

nb::object graph(const Module& module, std::string_view stage, std::string_view method) {
  SignalWatcher::check_outside_handler();
  std::string text;
  {
    const nb::gil_scoped_release while_the_compiler_ends;
    text = module.instance->graph_text(module.instance->entry(method), stage);
  }
  return to_python_text(text);
}

nb::object explain(const Module& module, const nb::args& positional, std::optional<std::string_view> name,
                   bool in_full) {
  SignalWatcher::check_outside_handler();
  ReportRequest request{.in_full = in_full};
  if (name || positional.size() > 0) {
    BoundMethod& method = name ? module.method(*name) : module.forward();
    request.entry = &method.entry();
    if (positional.size() > 0) request.calls.push_back(method.measure(positional.ptr()));
  }
  std::string text;
  {
    const nb::gil_scoped_release others_may_run;
    text = make_report(*module.instance, request).to_text(in_full);
  }
  return to_python_text(text);
}

void wait_for_compiler(const Module& module) {
  SignalWatcher::check_outside_handler();
  const nb::gil_scoped_release others_may_run;
  module.instance->wait_for_compiler();
}

std::string path_of(nb::handle path) {
  const auto bytes = nb::cast<nb::bytes>(nb::module_::import_("os").attr("fsencode")(path));
  return {bytes.c_str(), bytes.size()};
}

void save_profile(const Module& module, nb::handle path) {
  wait_for_compiler(module);
  module.in_turn(&Instance::save_profile, path_of(path));
}

void save(const Module& module, nb::handle path) { module.in_turn(&Instance::save, path_of(path)); }

void prepare(BoundMethod& method, const nb::args& positional, const nb::kwargs& keywords) {
  method.prepare(positional.ptr(), keywords.ptr());
}

void define_module(nb::module_& python) {
  nb::class_<Module>(python, "Module", nb::type_slots(module_slots), nb::is_final(),
                     nb::is_weak_referenceable(), "A loaded model and its state. Calling it calls `forward`.")
      .def("call", call, "Calls a method by name.")
      .def(
          "clone", [](const Module& self) { return Module(self.in_turn(&Instance::clone)); },
          "Another module with the same code and a copy of the state.")
      .def(
          "interrupt", [](const Module& self) { self.instance->interrupt(); },
          "Makes the call in progress, if there is one, raise Interrupted.")
      .def("vjp", vjp, "args"_a, "inputs"_a = nb::none(), "method"_a = nb::none(),
           "The outputs, and a function from their gradients to those of the inputs and parameters.")
      .def(
          "prepare",
          [](const Module& self, const nb::args& positional, const nb::kwargs& keywords) {
            prepare(self.forward(), positional, keywords);
          },
          "Compiles `forward` for such arguments now, and changes neither them nor the module.")
      .def("wait_for_compiler", wait_for_compiler,
           "Returns when nothing is being compiled for this module or its clones.")
      .def("save_profile", save_profile, "path"_a, "Writes what has been learnt, for `load(profile=...)`.")
      .def("save", save, "path"_a, "Writes a TorchScript archive with the present state.")
      .def("train", train, "mode"_a = true, "Sets `training` in all submodules.")
      .def(
          "eval", [](nb::handle self) { return train(self, false); }, "Clears `training` in all submodules.")
      .def("parameters", parameters, "Read-only snapshots by dotted name.")
      .def("get_attribute", get_attribute, "name"_a, "A snapshot of an attribute, by dotted name.")
      .def("set_attribute", set_attribute, "name"_a, "value"_a.none(), "Checks the type and copies the data.")
      .def(
          "methods", [](const Module& self) { return checked(PyDict_Copy(self.methods.ptr())); },
          "The methods by name.")
      .def("extra_files", extra_files, "What was saved with `_extra_files`.")
      .def(
          "missing_operators", [](const Module& self) { return self.in_turn(&Instance::missing_operators); },
          "What the model mentions and Rushlight lacks.")
      .def("graph", graph, "stage"_a = "optimized", "method"_a = "forward", "IR text at a stage.")
      .def("explain", explain, "args"_a, "method"_a = nb::none(), "full"_a = false,
           "A report on the calls so far. Given arguments, it first compiles for them and times the kernels, "
           "on copies.")
      .def("stats", stats, "Running totals over all methods.")
      .def_prop_rw(
          "cuda_stream", [](const Module& self) { return self.in_turn(&Instance::cuda_stream); },
          [](const Module& self, uintptr_t stream) { self.in_turn(&Instance::set_cuda_stream, stream); },
          "The handle of the stream on which calls are queued; 0 is the default stream.")
      .def_prop_rw("rng_state", rng_state, set_rng_state, "The random stream's (seed, offset).");
  own_attributes = checked(PySet_New(nb::getattr(nb::type<Module>(), "__dict__").ptr())).release().ptr();
  PySet_Discard(own_attributes, nb::str("explain").ptr());
}

}  // namespace
}  // namespace rushlight::core

NB_MODULE(_native, python) {
  using namespace rushlight::core;
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  // A module that is still held when the interpreter exits is no fault to report.
  nb::set_leak_warnings(false);
  prepare_arrays();
  SignalWatcher::prepare();
  define_errors(python);
  define_options(python);
  define_module(python);
  define_device_array(python);
  define_gradients(python);
  define_operators(python);
  const nb::class_<ScriptObject> script_object(python, "ScriptObject", nb::is_final(),
                                               "An object of a script class, to pass back to its module.");
  nb::class_<BoundMethod>(python, "Method", nb::type_slots(method_slots), nb::is_final(),
                          "One method of one module.")
      .def("prepare", prepare, "Compiles for such arguments now, and changes neither them nor the module.")
      .def_prop_ro("signature",
                   [](const BoundMethod& self) { return to_python_text(self.entry().signature()); });
  python.def("load_path", [](const nb::bytes& path, const rushlight::Options& options) {
    return load(Input::open({path.c_str(), path.size()}), options);
  });
  python.def("load_bytes", [](const nb::bytes& bytes, const rushlight::Options& options) {
    return load(Input::over({bytes.c_str(), bytes.size()}), options);
  });
  python.def("set_cuda_library_folders", set_cuda_library_folders);
  python.attr("__version__") = RUSHLIGHT_VERSION;
}
