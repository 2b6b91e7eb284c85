#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rushlight::core {

/// What a node does. Everything that has a schema is an Operator; the rest is listed here with its
/// attributes in brackets, its payload in braces and its inputs in parentheses.
enum class NodeKind : uint8_t {
  Operator,  ///< One input for each parameter, defaults included; one output for each result.
  Missing,   ///< [name] An operator or feature that we lack. Raises Unsupported when reached.
  Return,    ///< Ends every block, with its results as inputs.

  Constant,       ///< [value] Never a list, dict or object, which must be new on each call.
  Uninitialized,  ///< A value that no path reads.
  Cast,           ///< (x) Changes the static type only.
  IsInstance,     ///< (x) With a TypePayload.
  If,             ///< (condition) Two blocks without parameters.
  Loop,  ///< (most trips, condition, carried...) A block (index, carried...) -> (condition, carried...).
  Call,  ///< (arguments...) Of `callee`, a function or a method. One output.
  CallMethod,      ///< [name] (object, arguments...) Through an interface: found by the object's class.
  CreateObject,    ///< Of the output's type, with every attribute None.
  GetAttr,         ///< [name] (object)
  SetAttr,         ///< [name] (object, value)
  TupleConstruct,  ///< (items...) Named if the output's type is.
  TupleUnpack,     ///< (tuple)
  TupleIndex,      ///< (tuple, index) Negative indices count from the end.
  ListConstruct,   ///< (items...)
  ListUnpack,      ///< (list) Fails unless the length is the number of outputs.
  DictConstruct,   ///< (key, value, ...)

  Profile,       ///< (tensor) Records it and passes it on. With no input, counts runs of its block.
  ProfileValue,  ///< (x) The same for anything that is not a tensor.
  Region,        ///< (inputs...) Runs the Callable in its payload.

  // Only in specialized graphs.
  TypeCheck,  ///< (values...) -> bool: whether each has the fact that the payload gives it.
  Guard,      ///< (values...) Leaves for the fallback unless each has its fact.
  Fallback,   ///< (graph inputs...) Leaves for the fallback, whose results are the graph's.
  View,       ///< {Window} (base) Base's elements in the output type's layout, for reading and writing.
  /// {Window} (base, source) A copy of base with that view overwritten. The indexed form, [dim, reduce]
  /// (base, source, index), changes the view as rl::scatter_into does.
  Scatter,
  /// (tensor) or [dim] (tensor, index) Puts the elements that a write is about to change in the undo log.
  Save,
  KeepWrites,    ///< Empties the undo log, before an effect that cannot be undone.
  Commit,        ///< (tensor, contents) Gives the caller's tensor new contents. Any output is that tensor.
  Own,           ///< (contents) A tensor with these contents that shares memory with nothing else.
  Alias,         ///< {Window} (tensor) A view that outlives the region, so its identity matters.
  Allocate,      ///< A new tensor of the output's type, uninitialized.
  ArenaSlot,     ///< {ArenaSlot} Memory in an arena, which only launches may use.
  Launch,        ///< {Launch} (buffers and scalars...) Runs a generated kernel.
  NativeLaunch,  ///< {NativeLaunch} (operands, results, scratch if any) Runs a kernel that is written in C++.
  Replay,        ///< (each launch's inputs...) Runs the launches in its payload on a GPU.
  /// {SweepShape} Runs its block of launches once for each slice. A launch's steps move its buffers from
  /// slice to slice.
  Sweep,
  /// [arguments, bases] (arguments..., written bases...) Runs the host's `op` on clones of the bases. Gives
  /// its results, or one None, and then the clones. `bases` has, for each tensor among the arguments, the
  /// number of the base under it, or -1.
  AutoFunctionalized,
  /// {SizeBinding} (the table of the stage before if any, values...) -> the size table. Gives the variables
  /// of one stage their values, or leaves for the fallback.
  BindSizes,
  Size,  ///< {SizeValue} (table) A size as an int.
};

/// "prim::If". Not for operators, which have names of their own.
std::string_view name_of(NodeKind kind);
std::optional<NodeKind> find_node_kind(std::string_view name);

}  // namespace rushlight::core
