#include <algorithm>

#include "api/c/handles.h"
#include "api/library/bridge.h"

using namespace rushlight;
using namespace rushlight::c;

namespace {

Value call_host(rushlight_operator function, void* context, Span<Value> arguments) {
  core::SmallVector<rushlight_value, 8> lent;
  core::SmallVector<rushlight_value*, 8> handles;
  for (const Value& argument : arguments) lent.push_back({argument});
  for (rushlight_value& handle : lent) handles.push_back(&handle);

  rushlight_value* result = nullptr;
  const uint64_t failures = failure_count();
  const rushlight_status status = function(context, handles.data(), handles.size(), &result);
  const OwnedValue ours(std::ranges::count(handles, result) == 0 ? result : nullptr);
  if (status == RUSHLIGHT_OK) return result != nullptr ? result->value : Value();
  if (failure_count() == failures)
    core::fail("it returned the status {} without calling rushlight_fail", status);
  throw Error(rushlight_error_message());
}

}  // namespace

rushlight_status rushlight_register_operator(const char* schema, rushlight_operator function, void* context,
                                             const char* const* derivatives, const char* shape) {
  return guarded([&] {
    if (function == nullptr) reject_null("function");
    const auto formulas = split_settings(derivatives);
    register_operator(
        need_text(schema, "schema"),
        [function, context](Span<Value> arguments) { return call_host(function, context, arguments); },
        {formulas.begin(), formulas.end()}, shape != nullptr ? shape : "");
  });
}
