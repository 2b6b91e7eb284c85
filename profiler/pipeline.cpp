#include "profiler/pipeline.h"

#include <algorithm>

#include "passes/host_calls.h"
#include "passes/lower/buffers/forward_stores.h"
#include "passes/lower/buffers/hoist_index_checks.h"
#include "passes/lower/buffers/remove_dead_stores.h"
#include "passes/lower/buffers/split_buffers.h"
#include "passes/lower/compile_scalar_loops.h"
#include "passes/lower/fold_padding.h"
#include "passes/lower/fuse_kernels.h"
#include "passes/lower/hoist_from_loops.h"
#include "passes/lower/lower_to_kernels.h"
#include "passes/lower/use_winograd.h"
#include "passes/schedule/choose_layouts.h"
#include "passes/schedule/compile_kernels.h"
#include "passes/schedule/fuse_loops.h"
#include "passes/schedule/fuse_rows.h"
#include "passes/schedule/group_launches.h"
#include "passes/schedule/pack_weights.h"
#include "passes/schedule/plan_arena.h"
#include "passes/schedule/slice_kernels.h"
#include "passes/simplify/drop_round_trips.h"
#include "passes/simplify/fold_constants.h"
#include "passes/simplify/fold_weights.h"
#include "passes/simplify/functionalize.h"
#include "passes/simplify/functionalize_random.h"
#include "passes/simplify/keep_weights_narrow.h"
#include "passes/simplify/read_repeats_in_place.h"
#include "passes/simplify/remove_dead_code.h"
#include "passes/simplify/share_common_nodes.h"
#include "passes/simplify/widen_factors.h"
#include "passes/specialize/hoist_guards.h"
#include "passes/specialize/insert_guards.h"
#include "runtime/ir/text/printer.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph&, const Toolchain&);
  bool is_required = false;
};

template <auto pass>
void run(Graph& graph, const Toolchain& toolchain) {
  if constexpr (std::is_invocable_v<decltype(pass), Graph&>) {
    pass(graph);
  } else if constexpr (std::is_invocable_v<decltype(pass), Graph&, Backend&>) {
    pass(graph, *toolchain.backend);
  } else if constexpr (std::is_invocable_v<decltype(pass), Graph&, Backend&, const Tuning&>) {
    pass(graph, *toolchain.backend, toolchain.options);
  } else {
    pass(graph, toolchain.options);
  }
}

void run_folding(Graph& graph, const Toolchain& toolchain) {
  fold_constants(graph, toolchain.options, toolchain.constants);
}

void run_narrowing(Graph& graph, const Toolchain& toolchain) {
  keep_weights_narrow(graph, *toolchain.backend, toolchain.options.bfloat16_products != 0);
}

void run_packing(Graph& graph, const Toolchain& toolchain) {
  pack_weights(graph, *toolchain.backend, toolchain.constants.budget);
}

void run_winograd(Graph& graph, const Toolchain& toolchain) {
  if (toolchain.options.winograd != 0) use_winograd(graph, *toolchain.backend);
}

void run_slicing(Graph& graph, const Toolchain& toolchain) {
  slice_kernels(graph, *toolchain.backend, toolchain.options, toolchain.options.threads);
}

void run_scalar_loops(Graph& graph, const Toolchain& toolchain) {
  if (toolchain.scalar_generator) compile_scalar_loops(graph, *toolchain.scalar_generator);
}

constexpr bool required = true;

constexpr Pass pipeline[] = {
    {"functionalize", run<functionalize>, required},
    {"functionalize_random", run<functionalize_random>, required},
    {"fold_weights", run<fold_weights>},
    {"share_common_nodes", run<share_common_nodes>},
    {"keep_weights_narrow", run_narrowing},
    {"remove_dead_code", run<remove_dead_code>},  // What is dead should not be folded.
    {"fold_constants", run_folding},
    {"drop_round_trips", run<drop_round_trips>},  // It looks at constant masks.
    {"read_repeats_in_place", run<read_repeats_in_place>},
    {"widen_factors", run<widen_factors>},
    {"remove_dead_code", run<remove_dead_code>},
    {"hoist_guards", run<hoist_guards>, required},  // The overlap guard must come before any write.
    {"check_host_calls", run<check_host_calls>, required},
    {"lower_to_kernels", run<lower_to_kernels>, required},
    {"remove_dead_code", run<remove_dead_code>},  // A leftover view would keep its buffer's stores alive.
    {"hoist_from_loops", run<hoist_from_loops>},
    {"hoist_index_checks", run<hoist_index_checks>},
    {"forward_stores", run<forward_stores>},
    {"remove_dead_stores", run<remove_dead_stores>},  // A dead launch may tie columns together.
    {"split_buffers", run<split_buffers>},
    {"remove_dead_stores", run<remove_dead_stores>},  // Some pieces of fills are overwritten.
    {"fuse_kernels", run<fuse_kernels>},
    {"use_winograd", run_winograd},
    {"choose_layouts", run<choose_layouts>},
    {"pack_weights", run_packing},
    {"hoist_from_loops", run<hoist_from_loops>},  // Packing has added copies.
    {"fold_padding", run<fold_padding>},
    {"remove_dead_code", run<remove_dead_code>},
    {"slice_kernels", run_slicing},
    {"fuse_loops", run<fuse_loops>},
    {"fuse_rows", run<fuse_rows>},
    {"plan_arena", run<plan_arena>},
    {"compile_kernels", run<compile_kernels>, required},
    {"group_launches", run<group_launches>, required},
    {scalar_loop_pass, run_scalar_loops},
    {"insert_guards", run<insert_guards>, required},
};

}  // namespace

void PassLog::add(std::string_view name, const Graph& graph) {
  const Clock::time_point end = Clock::now();
  toolchain_.monitor.span("pass", name, start_, end);
  if (toolchain_.options.explains) records.push_back({std::string(name), end - start_, to_string(graph)});
  if (const std::string fault = toolchain_.options.verify ? find_fault(graph) : ""; !fault.empty())
    throw_internal(fmt::format("after {}: {}\n{}", name, fault, to_string(graph)));
  start_ = Clock::now();
}

void optimize(Graph& graph, const Toolchain& toolchain, PassLog& log) {
  for (const Pass& pass : pipeline) {
    if (std::ranges::count(toolchain.options.disable_passes, pass.name) > 0) continue;
    Interruption::poll_current();
    pass.run(graph, toolchain);
    log.add(pass.name, graph);
  }
}

void optimize_unspecialized(Graph& graph, const Toolchain& toolchain) {
  if (!toolchain.scalar_generator) return;
  const Clock::time_point start = Clock::now();
  compile_scalar_loops(graph, *toolchain.scalar_generator);
  toolchain.monitor.span("pass", scalar_loop_pass, start, Clock::now());
}

void check_optional_pass(std::string_view name) {
  std::string names;
  for (const Pass& pass : pipeline) {
    if (pass.is_required || names.find(pass.name) != std::string::npos) continue;
    if (pass.name == name) return;
    names.append(names.empty() ? "" : ", ").append(pass.name);
  }
  fail("'{}' is not a pass that can be disabled; those are {}", name, names);
}

}  // namespace rushlight::core
