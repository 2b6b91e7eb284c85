#pragma once

#include "api/instance/pullback.h"
#include "api/python/arrays.h"

namespace rushlight::core {

/// What `vjp` returns beside the outputs.
struct Backward {
  std::shared_ptr<Pullback> pullback;
};

/// An argument that the host has marked as requiring a gradient.
struct Marked {
  nb::object array;
};

void define_gradients(nb::module_& python);

}  // namespace rushlight::core
