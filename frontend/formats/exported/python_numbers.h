#pragma once

// Python's functions of numbers, as an export's graph and guards apply them to sizes.

#include "frontend/script/writer.h"

namespace rushlight::core::exported {

/// `function` is a dotted name, such as "_operator.mul" or "torch.sym_max". Python's ints have no limit, so a
/// result that needs more than 64 bits is refused rather than wrapped around.
Var* call_python(Writer& writer, std::string_view function, const Vars& inputs);

/// Whether the function can take the nearest float in place of an integer that is too wide for an int.
bool only_needs_magnitudes(std::string_view function);

}  // namespace rushlight::core::exported
