#pragma once

#include "api/report/document.h"
#include "api/report/inventory.h"

namespace rushlight::core {

/// Adds the tables that sum over all regions: by operator, by source line, and by kernel and region.
void add_totals(const Inventory& inventory, Document& document);

/// The slowest first. Kernels that differ only in their times share a row.
Document::Table kernel_table(std::span<const KernelInfo> kernels);
/// Nodes with the same operator, reason and source line share a row.
Document::Table interpreted_table(std::span<const InterpretedNode> nodes);

}  // namespace rushlight::core
