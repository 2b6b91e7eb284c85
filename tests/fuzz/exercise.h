#pragma once

#include "frontend/program/program.h"
#include "runtime/support/context.h"

namespace rushlight::core {

/// Runs the work with little memory and for few steps. Any exception but an Error is a finding.
void within_limits(const std::function<void(Context&)>& work);

/// Verifies and prints each method of the class, and calls it with made-up arguments.
void exercise_methods(const TypePtr& type, Context& context);

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

}  // namespace rushlight::core
