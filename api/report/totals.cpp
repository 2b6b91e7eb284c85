#include "api/report/totals.h"

#include <algorithm>

namespace rushlight::core {
namespace {

struct Total {
  double seconds = 0;
  uint64_t runs = 0;
  uint64_t kernels = 0;
  uint64_t interpreted = 0;

  void add(const KernelInfo& kernel) {
    seconds += kernel.seconds;
    runs += kernel.runs;
    ++kernels;
  }
};

/// By the cells that tell a row from the others.
using Totals = std::map<Document::Row, Total>;

/// Makes a row of each total, the largest first: its share of the time if anything was timed, and then what
/// `cells` gives for it.
Document::Table ranked_table(Document::Row titles, const Totals& totals,
                             const std::function<Document::Row(const Document::Row&, const Total&)>& cells) {
  std::vector<const Totals::value_type*> ranked;
  double seconds = 0;
  for (const auto& entry : totals) {
    ranked.push_back(&entry);
    seconds += entry.second.seconds;
  }
  std::ranges::stable_sort(ranked, std::greater(), [](const auto* entry) {
    return std::pair(entry->second.seconds, entry->second.kernels + entry->second.interpreted);
  });
  Document::Table table{std::move(titles)};
  if (seconds > 0) table.titles.insert(table.titles.begin(), ">share");
  for (const auto* entry : ranked) {
    Document::Row& row = table.rows.emplace_back(cells(entry->first, entry->second));
    if (seconds == 0) continue;
    table.shares.push_back(entry->second.seconds / seconds);
    row.insert(row.begin(),
               entry->second.seconds == 0 ? "-" : fmt::format("{:.0f}%", 100 * table.shares.back()));
  }
  return table;
}

Document::Table totals_by(const Inventory& inventory, std::string title, std::string KernelInfo::*of_kernel,
                          std::string InterpretedNode::*of_node) {
  Totals totals;
  for (const KernelInfo& kernel : inventory.kernels) totals[{kernel.*of_kernel}].add(kernel);
  for (const InterpretedNode& node : inventory.interpreted) ++totals[{node.*of_node}].interpreted;
  return ranked_table({">kernels", ">interpreted", std::move(title)}, totals,
                      [](const Document::Row& key, const Total& total) -> Document::Row {
                        return {std::to_string(total.kernels), std::to_string(total.interpreted),
                                key[0].empty() ? "unknown" : key[0]};
                      });
}

Document::Table region_table(std::span<const RegionInfo> regions) {
  Totals totals;
  for (const RegionInfo& region : regions) {
    Total& total = totals[{std::to_string(region.versions), std::to_string(region.calls),
                           std::to_string(region.misses), region.outcome, region.name}];
    total.seconds += region.seconds;
    total.kernels += region.kernels;
  }
  return ranked_table({">kernels", ">versions", ">calls", ">misses", "outcome", "region"}, totals,
                      [](Document::Row row, const Total& total) {
                        row.insert(row.begin(), std::to_string(total.kernels));
                        return row;
                      });
}

}  // namespace

void add_totals(const Inventory& inventory, Document& document) {
  document.table("By operator",
                 totals_by(inventory, "operator", &KernelInfo::main_operator, &InterpretedNode::name));
  document.table("By source line",
                 totals_by(inventory, "source", &KernelInfo::source, &InterpretedNode::source));
  document.table("Left to the interpreter", interpreted_table(inventory.interpreted));
  document.table("Kernels", kernel_table(inventory.kernels));
  if (inventory.regions.size() > 1) document.table("Regions", region_table(inventory.regions));
}

Document::Table kernel_table(std::span<const KernelInfo> kernels) {
  Totals totals;
  for (const KernelInfo& kernel : kernels) totals[{kernel.label, kernel.extents, kernel.source}].add(kernel);
  return ranked_table({">each", ">kernels", "operators", "extents", "source"}, totals,
                      [](Document::Row row, const Total& total) {
                        const std::string each =
                            total.runs == 0 ? "-"
                                            : duration_text(total.seconds / static_cast<double>(total.runs));
                        row.insert(row.begin(), {each, std::to_string(total.kernels)});
                        return row;
                      });
}

Document::Table interpreted_table(std::span<const InterpretedNode> nodes) {
  Totals totals;
  for (const InterpretedNode& node : nodes) ++totals[{node.name, node.why, node.source}].interpreted;
  return ranked_table({">nodes", "operator", "why", "source"}, totals,
                      [](Document::Row row, const Total& total) {
                        row.insert(row.begin(), std::to_string(total.interpreted));
                        return row;
                      });
}

}  // namespace rushlight::core
