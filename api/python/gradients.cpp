#include "api/python/gradients.h"

#include "api/python/bound_method.h"
#include "api/python/signal_watcher.h"

namespace rushlight::core {
namespace {

using namespace nb::literals;

struct Found {
  nb::object inputs;
  nb::object parameters;
};

Found pull(const Backward& self, const nb::args& gradients, bool with_parameters) {
  const Pullback& pullback = *self.pullback;
  Call call(*pullback.instance, pullback.entry, wait_for_turn(*pullback.instance));
  Converter converter(pullback.instance, &call);
  for (const nb::handle gradient : gradients)
    call.add(converter.from_python(gradient, Type::of(TypeKind::Tensor).get()));
  Value found;
  {
    SignalWatcher watcher(false);
    found = call.run_backward(pullback, with_parameters, &watcher);
  }
  const nb::object both = converter.to_python(found);
  return {both[0], both[1]};
}

}  // namespace

void define_gradients(nb::module_& python) {
  nb::class_<Found>(python, "Gradients", nb::is_final(),
                    "None stands where no output that was given a gradient depends on a tensor.")
      .def_ro("inputs", &Found::inputs)
      .def_ro("parameters", &Found::parameters);
  nb::class_<Backward>(python, "Backward", nb::is_final(),
                       "Takes a gradient or None for each output, any number of times.")
      .def("__call__", pull, "gradients"_a, "parameters"_a = true);
  nb::class_<Marked>(python, "requires_grad", nb::is_final(),
                     "Marks an argument for a model that takes gradients with respect to it.")
      .def(nb::init<nb::object>(), "array"_a);
}

}  // namespace rushlight::core
