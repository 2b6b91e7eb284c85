// What every function of the C interface does: it checks pointers, and turns exceptions into statuses.
#pragma once

#include <string_view>
#include <utility>

#include "api/include/rushlight/rushlight.h"
#include "api/include/rushlight/rushlight.hpp"

namespace rushlight::c {

/// Maps the exception being handled to a status, and stores its message for `rushlight_error_message`.
rushlight_status status_of_exception() noexcept;
/// How many error messages have been stored on this thread.
uint64_t failure_count() noexcept;

/// Runs the body of a C function, and turns any exception into a status. Sets each of `results` to null
/// first, so that a failure leaves no dangling handle.
template <class Work, class... Handles>
rushlight_status guarded(const Work& work, Handles**... results) noexcept {
  ((results != nullptr ? * results = nullptr : nullptr), ...);
  try {
    work();
    return RUSHLIGHT_OK;
  } catch (...) {
    return status_of_exception();
  }
}

[[noreturn]] void reject_null(std::string_view parameter);

template <class T>
T& need(T* pointer, std::string_view parameter) {
  if (pointer == nullptr) reject_null(parameter);
  return *pointer;
}

inline std::string_view need_text(const char* text, std::string_view parameter) {
  return &need(text, parameter);
}

template <class T>
Span<T> need_array(const T* first, size_t count, std::string_view parameter) {
  if (first == nullptr && count > 0) reject_null(parameter);
  return {first, count};
}

template <class T>
void give_if_wanted(T* result, T value) {
  if (result != nullptr) *result = value;
}

/// Splits "name=value" strings, which a null ends. The list itself may be null.
std::vector<std::pair<std::string, std::string>> split_settings(const char* const* settings);

}  // namespace rushlight::c
