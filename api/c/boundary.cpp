#include "api/c/boundary.h"

#include <algorithm>
#include <cstring>

#include "api/library/bridge.h"

namespace rushlight::c {
namespace {

// A fixed array: a std::string would be destroyed before `atexit` handlers run, and could fail to allocate.
thread_local char error_message[4096];
thread_local uint64_t failures = 0;

void set_error_message(std::string_view message) noexcept {
  size_t size = std::min(message.size(), sizeof error_message - 1);
  const auto continues_a_character = [](char byte) { return (byte & 0xC0) == 0x80; };
  while (size > 0 && size < message.size() && continues_a_character(message[size])) --size;
  std::memmove(error_message, message.data(), size);
  error_message[size] = '\0';
  ++failures;
}

}  // namespace

uint64_t failure_count() noexcept { return failures; }

rushlight_status status_of_exception() noexcept {
  const auto report = [](const std::exception& error, rushlight_status status) {
    set_error_message(error.what());
    return status;
  };
  try {
    rethrow_in_public();
  } catch (const Unsupported& error) {
    return report(error, RUSHLIGHT_UNSUPPORTED);
  } catch (const Interrupted& error) {
    return report(error, RUSHLIGHT_INTERRUPTED);
  } catch (const std::exception& error) {
    return report(error, RUSHLIGHT_ERROR);
  } catch (...) {
    return rushlight_fail("a custom operator threw something that is no std::exception");
  }
}

void reject_null(std::string_view parameter) { core::fail("`{}` must not be NULL", parameter); }

std::vector<std::pair<std::string, std::string>> split_settings(const char* const* settings) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (; settings != nullptr && *settings != nullptr; ++settings) {
    const std::string_view setting = *settings;
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) core::fail("expected name=value, but got '{}'", setting);
    pairs.emplace_back(setting.substr(0, equals), setting.substr(equals + 1));
  }
  return pairs;
}

}  // namespace rushlight::c

const char* rushlight_version() { return RUSHLIGHT_VERSION; }
const char* rushlight_error_message() { return rushlight::c::error_message; }

rushlight_status rushlight_fail(const char* message) {
  rushlight::c::set_error_message(message != nullptr ? message : "`message` must not be NULL");
  return RUSHLIGHT_ERROR;
}
