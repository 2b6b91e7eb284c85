#pragma once

#include <vector>

#include "interpreter/size_code.h"
#include "runtime/ir/function.h"
#include "runtime/ir/graph.h"
#include "runtime/kernel/backend.h"

namespace rushlight::core {

/// The stack machine's instructions. `x` and `y` are the immediate operands in Op. An instruction takes its
/// node's inputs from the stack and leaves the outputs there.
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
  NativeTrips,  ///< Runs the node's NativeLoop with site x. If y is 1, the node's HotLoop holds it.
  TierUp,       ///< Jumps to x unless the node's HotLoop says that it is hot.
  Return,

  Operator,        ///< With x arguments.
  TensorOperator,  ///< The same, counted as interpreted.
  ReadNumber,      ///< The same, for one that reads a number out of a tensor. An int goes into `ints_read`.
  HostOperator,    ///< The same, with its results checked against the geometries from y on.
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

  Observe,  ///< Records the top of the stack in a profile node.
  CountRun,

  // These read the registers of site x in place. For kernels, y is 1 if the run can still start over
  // afterwards.
  TypeCheck,
  Guard,
  Launch,
  NativeLaunch,
  Replay,
  Sweep,  ///< Reads those of the sites in sweep x.

  KernelLoop,  ///< Likewise for loop x. It pops the number of trips.
  Fallback,
  BindSizes,  ///< Stage y, with site x.

  Save,  ///< With x inputs. The second indexes dimension y.
  KeepWrites,

  Size,      ///< The number in slot x of the size table.
  View,      ///< With geometry x.
  Allocate,  ///< With geometry x.
};

struct Op {
  OpCode code;
  int32_t x = 0;
  int32_t y = 0;
  const Node* node = nullptr;  ///< Its source node, which has the operator, payload, types and location.
};

/// Where a launch or a guard finds one of its inputs.
struct Operand {
  enum class Kind : uint8_t { Tensor, WrittenTensor, Number, Arena, Fixed, SizeTable };
  Kind kind = Kind::Tensor;
  /// A register; for Fixed a constant; for SizeTable a slot; for Arena the slot of a further shift, or 0.
  int32_t index = 0;
  int64_t shift = 0;  ///< Bytes to add to its address.
  int32_t base = 0;   ///< For Arena, the slot with the address of its part, or 0 for a fixed place.
};

/// When an interrupt may stop a launch or a sweep. This ensures that no write to the caller's tensors is left
/// half done, and that a region's writes happen together where possible.
enum class Stops : uint8_t { Never, Before, Anywhere };

struct Site {
  std::vector<Operand> operands;
  KernelEntry entry = nullptr;

  // For a launch on the CPU. Most addresses are a constant, or the arena's address plus a constant, so
  // `(arena & mask_of_arena) + rest` gives them without a branch.
  struct Address {
    intptr_t mask_of_arena;
    intptr_t rest;
  };
  std::vector<Address> addresses{};
  std::vector<uint8_t> unknown{};  ///< The operands whose run-time address must still be added.
  Stops stops = Stops::Never;
  int64_t iterations = 0;

  std::vector<SizeRef> numbers{};  ///< A native kernel's parameters, or an rl::Replay's sizes.
};

/// A launch in a sweep or a KernelLoop. Its site has the addresses of the first slice or trip.
struct SweepStage {
  struct Stride {
    SizeRef bytes;
    bool is_per_thread = false;  ///< The buffer moves with the thread's number, not with the slice's.
  };

  const Node* node;
  Site site;
  std::vector<Stride> steps;  ///< One for each operand.
  /// Parameters that are multiples of the slice's length, by position; the table has their factors. If there
  /// are any, each thread makes its own copy of all `parameter_count`, in the slots from `own_parameters` on.
  std::vector<size_t> per_slice{};
  size_t parameter_count = 0;
  int own_parameters = 0;

  /// The slots from one thread's copy to the next, which keeps them in different cache lines.
  size_t room_per_thread() const { return parameter_count + 8; }
};

struct Sweep {
  SizeRef cells;
  const SweepShape* shape;
  std::vector<SweepStage> stages{};
  Stops stops = Stops::Never;
  int64_t iterations = 0;  ///< The iterations of one slice.
};

/// A compiled graph for the stack machine. The inputs arrive in the first registers. The graph must outlive
/// its bytecode.
struct Bytecode {
  std::vector<Op> ops;
  std::vector<Value> constants;
  std::vector<Site> sites;
  std::vector<Sweep> sweeps;
  std::vector<std::vector<SweepStage>> kernel_loops;
  std::vector<Geometry> geometries;
  std::unique_ptr<SizeCode> sizes;  ///< Null if none varies.
  size_t register_count = 0;
  size_t stack_size = 0;
  size_t arena_size = 0;
  size_t device_arena_size = 0;
  /// If set, its operators are not recorded on the tape, because a TapeFragment is added instead.
  bool is_specialized = false;
};

class NativeLoop;

/// The payload of a prim::Loop that is being profiled. Once the loop is hot, each trip calls this instead of
/// the loop's block. Its arguments are the block's parameters and then its free variables.
class HotLoop : public Callable {
 public:
  /// Counts a trip, and returns whether the loop is hot now.
  virtual bool is_hot() = 0;
  /// Null unless it is hot and can run as native code.
  virtual const NativeLoop* as_native(Context& context) = 0;
};

enum class Profiling : bool { Off, On };

/// With profiling off, profile nodes cost nothing.
Bytecode compile_bytecode(const Graph& graph, Profiling profiling);

}  // namespace rushlight::core
