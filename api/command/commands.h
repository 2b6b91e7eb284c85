#pragma once

#include "api/command/invocation.h"
#include "runtime/support/printable.h"

namespace rushlight::core {

struct RunRequest {
  uint64_t repeat = 1;
  bool stats = false;
  std::string graph_stage;  ///< Empty for no graph.
  std::string output_path;  ///< Empty to print the elements instead.
};
void run_command(const CallRequest& call, const RunRequest& request);

void inspect_command(const Instance& instance, bool as_json);

struct ExplainRequest {
  /// The sets of arguments after the call's own.
  std::vector<std::vector<std::string>> more_arguments;
  uint64_t repeat = 100;
  bool in_full = false;
  std::string html_path;
};
void explain_command(const CallRequest& call, const ExplainRequest& request);

struct BenchRequest {
  std::vector<std::pair<std::string, CallRequest>> settings;  ///< By name.
  uint64_t first_calls = 5;
  double seconds = 1;
  std::string json_path;
};
void bench_command(const BenchRequest& request);

struct ProfileRequest {
  std::vector<std::string> paths;
  std::vector<double> weights;
  std::string output_path;
  bool with_sites = false;
};
void show_profile(const ProfileRequest& request);
void merge_profiles(const ProfileRequest& request);
void diff_profiles(const ProfileRequest& request);

/// Prints with control characters escaped, because any output may contain text from the model.
template <class... Ts>
void say(fmt::format_string<Ts...> format, Ts&&... args) {
  fmt::print("{}\n", printable(fmt::format(format, std::forward<Ts>(args)...)));
}

}  // namespace rushlight::core
