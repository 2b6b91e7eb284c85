#include <fmt/chrono.h>

#include <nlohmann/json.hpp>

#include "api/command/arguments.h"
#include "api/command/measurement.h"
#include "api/report/document.h"
#include "cpu/backend.h"
#include "runtime/support/system.h"

namespace rushlight::core {
namespace {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

/// Measures in a child process, so that one setting cannot warm up the library or raise the peak memory for
/// the next.
Json measure_apart(const std::string& setting, const CallRequest& call, const BenchRequest& request) {
  Json answer = Json::parse(run_in_child([&] {
    try {
      return text_of(measure(setting, call, request));
    } catch (const UsageError& error) {
      return text_of({{"usage", error.what()}});
    } catch (const std::exception& error) {
      return text_of({{"error", error.what()}});
    }
  }));
  if (answer.contains("usage")) throw UsageError(answer["usage"].get<std::string>());
  if (answer.contains("error")) fail("{}", answer["error"].get<std::string>());
  return answer;
}

Json context_of(const CallRequest& call) {
  const MachineFacts machine = describe_machine();
  const std::vector<std::string> isas = available_isas();
  return {{"date", fmt::format("{:%FT%T}+00:00", fmt::gmtime(std::time(nullptr)))},
          {"host_name", machine.name},
          {"executable", "rushlight " RUSHLIGHT_VERSION},
          {"num_cpus", std::thread::hardware_concurrency()},
          {"processor", machine.processor},
          {"isa", isas.empty() ? "none" : isas[0]},
          {"system", machine.system},
          {"model", call.model},
          {"method", call.method},
          {"arguments", call.arguments}};
}

Document::Table table_of(const BenchRequest& request, const std::vector<Json>& results) {
  Document::Table table{{""}};
  for (const auto& [name, call] : request.settings) table.titles.push_back(">" + name);
  const auto add_row = [&](const std::string& title, const std::function<std::string(const Json&)>& cell) {
    Document::Row& row = table.rows.emplace_back(1, title);
    for (const Json& entries : results) row.push_back(cell(entries));
  };
  const auto time = [](const Json& nanoseconds) { return duration_text(nanoseconds.get<double>() / 1e9); };
  const auto steady = [](const Json& entries, const char* counter) {
    return entries.back()[counter].get<double>();
  };
  for (size_t index = 0; index <= request.first_calls; ++index)
    add_row(index == 0 ? "load" : fmt::format("call {}", index),
            [&](const Json& entries) { return time(entries[index]["real_time"]); });
  for (const char* counter : {"p50", "p99", "max"})
    add_row(std::string("steady ") + counter,
            [&](const Json& entries) { return time(entries.back()[counter]); });
  if (results.size() > 1)
    add_row("p50 against the first", [&](const Json& entries) {
      return fmt::format("{:.2f}x", steady(entries, "p50") / steady(results[0], "p50"));
    });
  add_row("optimized calls",
          [&](const Json& entries) { return fmt::format("{:.0f}%", 100 * steady(entries, "optimized")); });
  for (const char* counter : {"kernels", "allocations"})
    add_row(counter + std::string(" per call"),
            [&](const Json& entries) { return fmt::format("{:.4g}", steady(entries, counter)); });
  add_row("peak memory",
          [&](const Json& entries) { return fmt::format("{:.1f} MB", steady(entries, "peak_bytes") / 1e6); });
  return table;
}

}  // namespace

void bench_command(const BenchRequest& request) {
  const CallRequest& call = request.settings[0].second;
  Json report{{"context", context_of(call)}, {"benchmarks", Json::array()}};
  std::vector<Json> results;
  for (const auto& [name, setting] : request.settings) {
    for (const Json& entry : results.emplace_back(measure_apart(name, setting, request)))
      report["benchmarks"].push_back(entry);
  }
  const auto fact = [&](const char* name) { return report["context"][name].get<std::string>(); };
  Document document;
  document.paragraph(fmt::format("{} on {}, {} cores, {}, {}", fact("executable"), fact("processor"),
                                 std::thread::hardware_concurrency(), fact("isa"), fact("system")));
  document.table(fmt::format("{}: {}", call.model, call.method), table_of(request, results));
  fmt::print("{}", document.to_text(true));
  if (!request.json_path.empty()) replace_file(request.json_path, text_of(report, 1) + "\n");
}

}  // namespace rushlight::core
