#pragma once

#include <gtest/gtest.h>

#include <string>

#include "frontend/program/ir_parser.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {

/// Compares whole graphs, apart from the names of their values.
inline void check_pass(void (*pass)(Graph&), const std::string& before, const std::string& after) {
  const std::unique_ptr<Graph> graph = parse_graph(before);
  pass(*graph);
  EXPECT_EQ(find_fault(*graph), "");
  EXPECT_EQ(to_string(*graph, false), to_string(*parse_graph(after), false));
}

}  // namespace rushlight::core
