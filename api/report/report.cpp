#include "api/report/report.h"

#include <algorithm>

#include "api/report/region_details.h"
#include "api/report/totals.h"
#include "api/report/verdict.h"
#include "runtime/support/float_environment.h"

namespace rushlight::core {
namespace {

/// A short report describes all regions if there are at most this many, and otherwise the busiest.
constexpr size_t few_regions = 3;

Document::Table call_table(std::span<const CallOutcome> calls) {
  Document::Table table{{">time", ">kernels", ">interpreted", "compiled", "call"}};
  for (const CallOutcome& call : calls) {
    table.rows.push_back({duration_text(call.time), std::to_string(call.kernel_launches),
                          std::to_string(call.interpreted_ops),
                          call.is_compiled()  ? "yes"
                          : call.is_optimized ? "partly"
                                              : "no",
                          call.call});
  }
  return table;
}

Document::Table counter_table(const AllStats& stats) {
  Document::Table table{{"counter", ">total"}};
  for (const auto& [name, counter] : stats_by_name)
    table.rows.push_back({name, std::to_string(stats.*counter)});
  return table;
}

std::span<const RegionInfo> regions_to_describe(std::span<const RegionInfo> regions) {
  if (regions.size() <= few_regions) return regions;
  return {
      std::ranges::max_element(
          regions, {}, [](const RegionInfo& region) { return std::pair(region.seconds, region.kernels); }),
      1};
}

}  // namespace

Document make_report(const Instance& instance, const ReportRequest& request) {
  const LibraryFloatScope float_scope;
  const Pool::Scope not_the_models_memory(nullptr);
  instance.wait_for_compiler();
  std::vector<const Method*> methods;
  for (const Entry& entry : instance.entries()) {
    if (request.entry == nullptr || request.entry == &entry) methods.push_back(&entry.method());
  }
  SourceLines lines;
  const Inventory inventory = take_inventory(methods, lines);
  const AllStats stats = instance.stats();

  Document document;
  document.heading(1, !request.title.empty()     ? request.title
                      : request.entry != nullptr ? request.entry->name()
                                                 : "All methods");
  add_verdict(inventory, request.calls, stats, instance.toolchain().options, document);
  if (inventory.seconds == 0 && !inventory.kernels.empty() && !instance.toolchain().options.gpu)
    document.paragraph("The kernels have not been timed. For their times, give explain example arguments.");
  if (request.calls.size() > 1)
    document.table("The latest call with each set of arguments", call_table(request.calls));
  add_totals(inventory, document);
  document.table("Counters", counter_table(stats));

  const std::span<const RegionInfo> described = regions_to_describe(inventory.regions);
  for (const Method* method : methods) {
    method->visit_executors([&](const Executor& executor) {
      if (request.in_full || std::ranges::count(described, &executor, &RegionInfo::executor) > 0)
        add_region_details(executor, instance.toolchain(), request.in_full, lines, document);
    });
  }
  return document;
}

}  // namespace rushlight::core
