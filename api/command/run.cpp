#include <algorithm>

#include "api/command/commands.h"
#include "frontend/formats/npy.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;
using Outputs = std::vector<std::pair<std::string, Value>>;

constexpr int64_t most_printed_elements = 1000;

/// Names each part of a result by its path: "output", "output.0", "output.energy".
void flatten(const std::string& name, const Value& value, Outputs& outputs) {
  const Nesting nesting;
  const std::span<const Value> items = children_of(value);
  if (items.empty() || value.is(Tag::Object)) {
    outputs.emplace_back(name, value);
    return;
  }
  for (size_t i = 0; i < items.size(); ++i) {
    flatten(name + "." + to_text(value.is(Tag::Dict) ? value.dict().keys()[i] : Value(i)), items[i], outputs);
  }
}

TensorRef as_array(const Value& value) {
  if (value.is_tensor()) {
    const DType dtype = value.tensor().dtype();
    return contiguous_copy(value.tensor(), dtype == DType::BF16 || is_float8(dtype) ? DType::F32 : dtype);
  }
  TensorRef scalar = Tensor::empty(dtype_of_number(value), {});
  if (value.is(Tag::Float)) *scalar->edit<double>() = value.real();
  if (value.is(Tag::Complex)) *scalar->edit<ComplexNumber>() = value.complex();
  if (value.is(Tag::Int)) *scalar->edit<int64_t>() = value.integer();
  if (value.is(Tag::Bool)) *scalar->edit<bool>() = value.boolean();
  return scalar;
}

void save(const std::string& path, const Outputs& outputs) {
  NamedTensors arrays;
  for (auto [name, value] : outputs) {
    // A key from the model must not become a path for whoever unzips the file.
    std::ranges::replace_if(
        name, [](char next) { return next == '/' || next == '\\' || next == '\0'; }, '_');
    if (value.is_tensor() || value.is_scalar()) arrays.emplace_back(name, as_array(value));
  }
  if (!path.ends_with(".npy")) return write_npz(path, arrays);
  if (arrays.size() != 1)
    fail("{} can hold one array, but the result has {}; name a .npz file instead", path, arrays.size());
  write_npy(path, *arrays[0].second);
}

void print(const Outputs& outputs, bool with_elements) {
  for (const auto& [name, value] : outputs) {
    if (!value.is_tensor() || (with_elements && value.tensor().numel() <= most_printed_elements)) {
      say("{}: {}", name, to_text(value));
    } else {
      say("{}: {}{}", name, describe(value), with_elements ? " (too long to print; save it with -o)" : "");
    }
  }
}

}  // namespace

void run_command(const CallRequest& call, const RunRequest& request) {
  const Invocation invocation(call);
  const Instance& instance = *invocation.instance;
  for (uint64_t done = 1; done < request.repeat; ++done) invocation.call();
  Outputs outputs;
  flatten("output", invocation.call(), outputs);
  invocation.finish();

  if (!request.output_path.empty()) save(request.output_path, outputs);
  print(outputs, request.output_path.empty());
  if (request.stats) {
    const AllStats stats = instance.stats();
    for (const auto& [name, counter] : stats_by_name) say("{}: {}", name, stats.*counter);
  }
  if (!request.graph_stage.empty()) say("{}", instance.graph_text(*invocation.entry, request.graph_stage));
}

}  // namespace rushlight::core
