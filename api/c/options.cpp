#include "api/c/options.h"

#include <algorithm>
#include <charconv>

#include "api/c/boundary.h"
#include "runtime/facts/tuning.h"
#include "runtime/support/error.h"

namespace rushlight::c {
namespace {

// Each `parse` says whether the text suits the type.

bool parse(std::string_view text, std::string& value) {
  value = text;
  return true;
}

bool parse(std::string_view text, bool& flag) {
  flag = text == "true";
  return flag || text == "false";
}

bool parse(std::string_view text, std::vector<std::string>& names) {
  for (size_t start = 0; start < text.size(); start += names.back().size() + 1) {
    names.emplace_back(text.substr(start, text.find(',', start) - start));
  }
  return true;
}

template <class Number>
bool parse(std::string_view text, Number& number) {
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
  return fault == std::errc() && end == text.data() + text.size();
}

template <class T>
bool parse(std::string_view text, std::optional<T>& value) {
  return parse(text, value.emplace());
}

template <auto member>
bool set(Options& options, std::string_view text) {
  return parse(text, options.*member);
}

struct Setter {
  std::string_view name;
  bool (*set)(Options& options, std::string_view text);
};

constexpr Setter setters[] = {
    {"threads", set<&Options::threads>},
    {"device", set<&Options::device>},
    {"seed", set<&Options::seed>},
    {"tier", set<&Options::tier>},
    {"isa", set<&Options::isa>},
    {"profile_runs", set<&Options::profile_runs>},
    {"background_compile", set<&Options::background_compile>},
    {"profile", set<&Options::profile>},
    {"disable_passes", set<&Options::disable_passes>},
    {"fallback_random", set<&Options::fallback_random>},
    {"lowmem_dropout", set<&Options::lowmem_dropout>},
    {"memory_limit", set<&Options::memory_limit>},
    {"deterministic", set<&Options::deterministic>},
    {"guard_failure_rate", set<&Options::guard_failure_rate>},
    {"event_log", set<&Options::event_log>},
    {"trace", set<&Options::trace>},
    {"perf_map", set<&Options::perf_map>},
};

bool set_by_name(Options& options, const std::string& name, std::string_view text) {
  std::string names;
  for (const Setter& setter : setters) {
    if (setter.name == name) return setter.set(options, text);
    names.append(setter.name).append(", ");
  }
  if (std::ranges::count(core::thresholds(), name, &core::Threshold::name) == 0) {
    core::fail("there is no option '{}'; there are {}and the thresholds", name, names);
  }
  return parse(text, options.thresholds[name]);
}

}  // namespace

Options parse_options(const char* const* settings) {
  Options options;
  for (const auto& [name, text] : split_settings(settings)) {
    if (!set_by_name(options, name, text)) {
      core::fail("the option {} cannot be '{}'; a flag is true or false, and a number is decimal", name,
                 text);
    }
  }
  return options;
}

}  // namespace rushlight::c
