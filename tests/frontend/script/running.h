#pragma once

#include <gmock/gmock.h>

#include "frontend/program/program.h"

namespace rushlight::core {

std::shared_ptr<const Source> source_of(std::string text, std::string name = "test.py");
Model script(std::string text);
/// A model whose root is the class `__torch__.M` of this serialized code, with all attributes None.
Model archive(std::string code, int version = 10, Values constants = {});

/// Verifies and runs a method, and gives its result as `str` would.
std::string run(const Model& model, Values arguments = {}, std::string_view method = "forward");
/// The same for a function without parameters that has this body, in which `x` is [[0., 1., 2.],
/// [3., 4., 5.]].
std::string run_body(std::string_view body);
std::string forward_graph(const Model& model);

/// The message of the Error that the action raises, or "no error".
std::string error_of(const std::function<void()>& action);
std::string repeated(std::string_view text, int count);

}  // namespace rushlight::core
