#pragma once

#include "runtime/ir/graph.h"

namespace rushlight::core {

/// Reads a graph as the printer, or PyTorch, writes it. Errors give the file and line.
std::unique_ptr<Graph> parse_graph(const std::shared_ptr<const Source>& source);
std::unique_ptr<Graph> parse_graph(std::string text);

}  // namespace rushlight::core
