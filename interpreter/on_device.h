#pragma once

#include "interpreter/bytecode.h"
#include "runtime/ir/operator.h"

namespace rushlight::core {

/// Operator::run for a context that has an accelerator. An operator is one kernel there, or else runs on
/// the host, which fetches the elements as it reads them.
Value run_on_device(const Args& args, bool is_tensor_work);

/// For work of the host's, which a graph that the host captures would leave out. `action` names it.
void check_is_not_captured(const Context& context, std::string_view action);

/// Runs an OpCode::Replay. Returns false if a kernel failed.
bool replay_on_device(const Bytecode& code, const Op& op, const Value* registers, Context& context);

}  // namespace rushlight::core
