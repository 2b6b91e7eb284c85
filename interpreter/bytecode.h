#pragma once

#include <vector>

#include "runtime/facts/size_program.h"
#include "runtime/ir/function.h"
#include "runtime/ir/graph.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// Operands are `x` and `y`. Nodes take their inputs from the stack and leave their outputs there.
enum class OpCode : uint8_t {
  Load,      ///< Pushes a copy of register x.
  Move,      ///< Pushes register x and empties it: its last use.
  Constant,  ///< Pushes constant x.
  Store,     ///< Pops into register x.
  Clear,     ///< Empties register x.
  Drop,
  Jump,        ///< To instruction x.
  JumpUnless,  ///< Pops a bool.
  NextTrip,  ///< With a condition and x carried values on the stack: if it is true and the count in register
             ///< y can rise below register y + 1, swaps it for the count and skips an instruction.
  NativeTrips,  ///< Lets the node's NativeLoop take trips, with site x. If y is 1, its HotLoop has that.
  TierUp,       ///< Jumps to x unless the node's HotLoop says that it is hot.
  Return,

  Operator,        ///< With x arguments.
  TensorOperator,  ///< The same, counted as interpreted.
  HostOperator,    ///< The same, with its results checked against the layouts of the node's outputs.
  Warn,            ///< With x arguments.
  Composite,
  Call,
  CallMethod,
  Region,   ///< With x inputs and y outputs.
  HotTrip,  ///< The same for a HotLoop.
  Missing,

  GetAttr,  ///< Slot x.
  SetAttr,
  CreateObject,
  IsInstance,
  MakeTuple,  ///< Of x values.
  MakeList,
  MakeDict,
  Unpack,  ///< A tuple or list of x values.
  TupleIndex,

  Observe,  ///< Records the top of the stack.
  CountRun,

  // These read the registers of site x in place.
  TypeCheck,
  Guard,
  Launch,
  Replay,
  Sweep,  ///< Those of sweep x.

  Fallback,
  BindSizes,
  Size,  ///< The number in slot x of the size table, with the tag y.
  // These take their sizes from the slots that constant y lists, unless it is None.
  View,  ///< Shifted by constant x.
  Allocate,
};

struct Op {
  OpCode code;
  int32_t x = 0;
  int32_t y = 0;
  const Node* node = nullptr;  ///< What it came from, with its operator, payload, types and location.
};

/// Where a launch or a guard finds one of its inputs.
struct Operand {
  enum class Kind : uint8_t { Tensor, WrittenTensor, Number, Arena, Fixed, SizeTable };
  Kind kind = Kind::Tensor;
  int32_t index = 0;  ///< A register; for Fixed a constant; for Arena 0, or the slot of a further shift.
  int64_t shift = 0;  ///< Bytes to add to its address.
};

/// When an interrupt may stop a launch or a sweep. A region's writes to the caller's tensors are made
/// together if they can be, and none is left half done.
enum class Stops : uint8_t { Never, Before, Anywhere };

struct Site {
  std::vector<Operand> operands;
  KernelEntry entry = nullptr;

  // For a launch on the CPU. Most addresses are known but for the arena's, and take no branch to work out.
  struct Address {
    intptr_t mask_of_arena;
    intptr_t rest;
  };
  std::vector<Address> addresses{};
  std::vector<uint8_t> unknown{};  ///< The operands whose address is still to be added to that.
  Stops stops = Stops::Never;
  int64_t iterations = 0;
};

/// A launch in a sweep. Its site has the addresses of the first slice.
struct SweepStage {
  struct Stride {
    Term bytes;
    bool is_per_thread = false;  ///< The buffer moves with the thread's number, not with the slice's.
  };

  const Node* node;
  Site site;
  std::vector<Stride> steps;  ///< One for each operand.
};

struct Sweep {
  int64_t slices;
  int threads;
  std::vector<SweepStage> stages{};
  Stops stops = Stops::Never;
  int64_t iterations = 0;  ///< Of one slice.
};

/// The inputs arrive in the first registers. The graph must outlive its bytecode.
struct Bytecode {
  std::vector<Op> ops;
  std::vector<Value> constants;
  std::vector<Site> sites;
  std::vector<Sweep> sweeps;
  size_t register_count = 0;
  size_t stack_size = 0;
  size_t arena_size = 0;
  size_t device_arena_size = 0;
  /// Its operators do not go on the tape. A TapeFragment stands for them.
  bool is_specialized = false;
};

class NativeLoop;

/// The payload of a prim::Loop that is being profiled. Once it is hot, it runs each trip in place of the
/// block. It takes the block's parameters and then its free variables.
class HotLoop : public Callable {
 public:
  /// Counts a trip.
  virtual bool is_hot() = 0;
  /// Null unless it is hot and can run as native code.
  virtual const NativeLoop* as_native(Context& context) = 0;
};

enum class Profiling : bool { Off, On };

/// With profiling off, profile nodes cost nothing.
Bytecode compile_bytecode(const Graph& graph, Profiling profiling);

}  // namespace rushlight::core
