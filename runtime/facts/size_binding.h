#pragma once

#include "runtime/ir/graph.h"
#include "runtime/size/size_space.h"

namespace rushlight::core {

/// The payload of rl::BindSizes. It keeps the graph's sizes alive.
struct SizeBinding final : Payload {
  SizeBinding(std::shared_ptr<SizeSpace> given, int number) : space(std::move(given)), stage(number) {}

  /// The node's inputs that hold sizes. Every stage but the first takes the table before those.
  static std::span<Var* const> sources_of(const Node& node) {
    return std::span(node.inputs()).last(node.payload_as<SizeBinding>().sources.size());
  }

  /// The layouts of the sources, as formulas.
  std::string summary() const override;
  /// The guards of this stage, without the limits that only absurd sizes pass.
  std::string details() const override;

  std::shared_ptr<SizeSpace> space;
  int stage;
  /// For each source, a tensor's sizes and then its strides, or one int. Each number is a variable, which
  /// takes the value found there, or a constant, which the value must equal.
  std::vector<Sizes> sources;
  std::string text;  ///< For `summary`.
};

}  // namespace rushlight::core
