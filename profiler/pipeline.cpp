#include "profiler/pipeline.h"

#include <algorithm>

#include "passes/compile_kernels.h"
#include "passes/fold_constants.h"
#include "passes/fold_weights.h"
#include "passes/functionalize.h"
#include "passes/functionalize_random.h"
#include "passes/fuse_kernels.h"
#include "passes/group_launches.h"
#include "passes/hoist_guards.h"
#include "passes/insert_guards.h"
#include "passes/lower_to_kernels.h"
#include "passes/pack_weights.h"
#include "passes/plan_arena.h"
#include "passes/remove_dead_code.h"
#include "passes/share_common_nodes.h"
#include "runtime/ir/printer.h"
#include "runtime/ir/verifier.h"

namespace rushlight::core {
namespace {

struct Pass {
  std::string_view name;
  void (*run)(Graph&, Backend&);
  bool is_required = false;
};

template <auto pass>
void run(Graph& graph, Backend& backend) {
  if constexpr (std::is_invocable_v<decltype(pass), Graph&>) {
    pass(graph);
  } else {
    pass(graph, backend);
  }
}

constexpr bool required = true;

constexpr Pass pipeline[] = {
    {"functionalize", run<functionalize>, required},
    {"functionalize_random", run<functionalize_random>, required},
    {"fold_weights", run<fold_weights>},
    {"share_common_nodes", run<share_common_nodes>},
    {"remove_dead_code", run<remove_dead_code>},  // What is dead should not be folded.
    {"fold_constants", run<fold_constants>},
    {"remove_dead_code", run<remove_dead_code>},
    {"hoist_guards", run<hoist_guards>, required},  // The overlap guard must come before any write.
    {"lower_to_kernels", run<lower_to_kernels>, required},
    {"remove_dead_code", run<remove_dead_code>},  // A leftover view would keep its buffer's stores alive.
    {"fuse_kernels", run<fuse_kernels>},
    {"pack_weights", run<pack_weights>},
    {"remove_dead_code", run<remove_dead_code>},
    {"plan_arena", run<plan_arena>},
    {"compile_kernels", run<compile_kernels>, required},
    {"group_launches", run<group_launches>, required},
    {"insert_guards", run<insert_guards>, required},
};

void verify(const Graph& graph, std::string_view after) {
  const std::string fault = find_fault(graph);
  if (!fault.empty()) throw_internal(fmt::format("after {}: {}\n{}", after, fault, to_string(graph)));
}

}  // namespace

void optimize(Graph& graph, Backend& backend, const EngineOptions& options) {
  if (options.verify) verify(graph, "partial_evaluate");
  for (const Pass& pass : pipeline) {
    if (std::ranges::count(options.disable_passes, pass.name) > 0) continue;
    pass.run(graph, backend);
    if (options.verify) verify(graph, pass.name);
  }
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
