#include "api/python/options.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "api/include/rushlight/rushlight.hpp"

namespace rushlight::core {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

/// Takes the GIL, because the last of a module's clones may be destroyed on any thread.
void release(PyObject* object) {
  if (!nb::is_alive()) return;
  const nb::gil_scoped_acquire gil;
  Py_DECREF(object);
}

void set_callback(Options& options, nb::callable callback) {
  options.on_event = [kept =
                          std::shared_ptr<PyObject>(callback.release().ptr(), release)](const Event& event) {
    const nb::gil_scoped_acquire gil;
    nb::handle(kept.get())(event.json);
  };
}

template <std::string Options::*path>
void set_path(Options& options, const nb::bytes& bytes) {
  (options.*path).assign(bytes.c_str(), bytes.size());
}

}  // namespace

void define_options(nb::module_& python) {
  const auto unreadable = [](const Options& /*options*/) { return nb::none(); };
  nb::class_<Options>(python, "Options")
      .def(nb::init<>())
      .def_rw("threads", &Options::threads)
      .def_rw("device", &Options::device)
      .def_rw("seed", &Options::seed, nb::for_setter("value"_a.none()))
      .def_rw("tier", &Options::tier)
      .def_rw("isa", &Options::isa)
      .def_rw("profile_runs", &Options::profile_runs)
      .def_rw("background_compile", &Options::background_compile)
      .def_prop_rw("profile", unreadable, set_path<&Options::profile>)
      .def_rw("disable_passes", &Options::disable_passes)
      .def_rw("fallback_random", &Options::fallback_random)
      .def_rw("lowmem_dropout", &Options::lowmem_dropout)
      .def_rw("memory_limit", &Options::memory_limit, nb::for_setter("value"_a.none()))
      .def_rw("thresholds", &Options::thresholds)
      .def_rw("deterministic", &Options::deterministic)
      .def_rw("guard_failure_rate", &Options::guard_failure_rate)
      .def_prop_rw("event_log", unreadable, set_path<&Options::event_log>)
      .def_prop_rw("trace", unreadable, set_path<&Options::trace>)
      .def_prop_rw("on_event", unreadable, set_callback)
      .def_rw("perf_map", &Options::perf_map);
}

}  // namespace rushlight::core
