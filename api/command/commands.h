#pragma once

#include "api/instance/instance.h"
#include "runtime/support/printable.h"

namespace rushlight::core {

struct RunRequest {
  std::string method = "forward";
  std::vector<std::string> arguments;
  std::optional<Values> sample_arguments;  ///< Used in their place.
  uint64_t repeat = 1;
  bool stats = false;
  std::string graph_stage;  ///< Empty for no graph.
  std::string output_path;  ///< Empty to print the elements instead.
};

void run_command(Instance& instance, const RunRequest& request);

void inspect_command(const Instance& instance, bool as_json);

/// Everything that the commands print may hold text from the model.
template <class... Ts>
void say(fmt::format_string<Ts...> format, Ts&&... args) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Ts>(args)...)));
}

}  // namespace rushlight::core
