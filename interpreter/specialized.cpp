#include "interpreter/specialized.h"

#include <algorithm>

#include "interpreter/undo_log.h"
#include "runtime/facts/fact.h"
#include "runtime/kernel/accelerator.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/kernel/native_kernel.h"
#include "runtime/support/workers.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

SmallVector<const Value*, 16> inputs_of(const Op& op, const SpecializedSteps& steps) {
  SmallVector<const Value*, 16> values;
  for (const Operand& operand : steps.code.sites[op.x].operands) {
    values.push_back(operand.kind == Operand::Kind::Fixed ? &steps.code.constants[operand.index]
                                                          : &steps.registers[operand.index]);
  }
  return values;
}

Arena& arena_block(size_t block, Context& context) {
  if (block == 0) return context.arena;
  while (context.later_arenas.size() < block) context.later_arenas.push_back(std::make_unique<Arena>());
  return *context.later_arenas[block - 1];
}

/// Says whether there is room.
bool make_room(const SizeStage& stage, int64_t* table, Context& context) try {
  if (context.accelerator) {
    table[stage.arena_address] =
        static_cast<int64_t>(context.accelerator->arena(stage.arena_block, table[stage.arena_bytes]));
    return true;
  }
  Arena& arena = arena_block(stage.arena_block, context);
  if (const auto bytes = static_cast<size_t>(table[stage.arena_bytes]); bytes > arena.size()) {
    // Sizes that creep up should not move it each time.
    arena.reserve(bytes + bytes / 4);
    context.pool.trim();
  }
  table[stage.arena_address] = std::bit_cast<intptr_t>(arena.data());
  return true;
} catch (const OutOfMemory&) {
  return false;
}

/// `guard` is null if a source has other sizes where they have not varied.
GuardFailure size_failure(const Node& node, const SizeSpace::Guard* guard,
                          std::span<const Value* const> sources) {
  GuardFailure failure{"the sizes", node.payload_as<SizeBinding>().text, {}, node.location};
  if (guard != nullptr)
    failure.expected += guard->size.is_constant() ? " without an overflow" : " where " + to_string(*guard);
  for (const Value* source : sources) {
    failure.seen.append(failure.seen.empty() ? "" : "; ")
        .append(to_string(source->is_tensor() ? Fact::outline_of(*source) : Fact::equal_to(*source)));
  }
  return failure;
}

[[gnu::noinline]] bool launch_timed(const Op& op, KernelEntry entry, void* const* addresses,
                                    KernelClock& clock) {
  const KernelClock::Time start = std::chrono::steady_clock::now();
  const bool succeeded = entry(addresses);
  clock.count(*op.node, start, std::chrono::steady_clock::now());
  return succeeded;
}

/// Runs a native kernel on the instance's threads, unless it has too little work.
bool share_parts(const NativeLaunch& launch, void* const* buffers, const int64_t* parameters,
                 Context& context) {
  const NativeKernel& kernel = launch.kernel;
  const int64_t parts = kernel.sharing.count_parts(parameters);
  if (parts < 2) return false;
  if (!context.workers || !context.workers->are_alive())
    context.workers = std::make_shared<Workers>(launch.threads);
  const void* scratch = buffers[kernel.operands.size() + kernel.results.size()];
  KernelWatch watch(&context.interruption);
  const auto run_part = [&](int thread, int64_t part) {
    if (KernelWatch::Scope(watch, thread == 0).should_stop(KernelWatch::interval)) return;
    const Interruption::Scope must_not_throw(nullptr);
    kernel.sharing.run_part(buffers, moved_by(scratch, thread * kernel.scratch_bytes.exact()), parameters,
                            part);
  };
  const auto poll = [&] { KernelWatch::Scope(watch, true).should_stop(KernelWatch::interval); };
  context.workers->share(parts, std::cref(run_part), std::cref(poll));
  watch.rethrow();
  return true;
}

}  // namespace

bool SpecializedSteps::guards_hold(const Op& op) const {
  const auto values = inputs_of(op, *this);
  const auto& guards = static_cast<const Guards&>(*op.node->payload);
  if (guards.hold_for({values.data(), values.size()}) &&
      (supervision.fault_injector == nullptr || !supervision.fault_injector->fails_guard()))
    return true;
  if (supervision.failure != nullptr)
    *supervision.failure = guards.explain_failure(*op.node, {values.data(), values.size()});
  return false;
}

Exit SpecializedSteps::bind_sizes(const Op& op) const {
  using enum SizeStage::Outcome;
  const SizeProgram& program = code.sizes->program;
  const SizeStage& stage = code.sizes->stages[op.y];
  SizeTable& sizes = context.sizes;
  // What the first stage has worked out lasts while this program and its inputs' sizes stay the same.
  bool must_run = stage.number > 0 || std::exchange(sizes.program, 0) != program.identity();
  if (sizes.numbers.size() < program.slot_count()) sizes.numbers.resize(program.slot_count());
  const auto sources = inputs_of(op, *this);
  bool fits = true;
  for (size_t index = 0; fits && index < sources.size(); ++index) {
    const Value& source = *sources[index];
    const int64_t number = source.is_tensor() ? 0 : source.integer();
    const auto outcome = source.is_tensor() ? stage.read(index, source.tensor().layout(), table())
                                            : stage.read(index, {&number, 1}, {}, table());
    fits = outcome != Misfit;
    must_run |= outcome == Changed;
  }
  const SizeSpace::Guard* broken = fits && must_run ? program.run(stage.number, table()) : nullptr;
  if (!fits || broken != nullptr) {
    sizes.failed_stage = op.node;
    if (supervision.failure != nullptr)
      *supervision.failure = size_failure(*op.node, broken, {sources.data(), sources.size()});
    return Exit::GuardFailed;
  }
  sizes.program = program.identity();
  if (stage.number > 0 && supervision.fault_injector != nullptr && supervision.fault_injector->fails_guard())
    return Exit::GuardFailed;
  return stage.arena_address == 0 || make_room(stage, table(), context) ? Exit::Returned : Exit::KernelFailed;
}

void SpecializedSteps::find_arguments(const Site& site, LaunchArguments& arguments) const {
  auto& [addresses, numbers] = arguments;
  const auto arena = std::bit_cast<intptr_t>(context.arena.data());
  for (void** next = addresses; const Site::Address& address : site.addresses)
    *next++ = std::bit_cast<void*>((arena & address.mask_of_arena) + address.rest);
  for (const uint8_t index : site.unknown) {
    const Operand& operand = site.operands[index];
    const void* address = &numbers[index];
    switch (operand.kind) {
      case Operand::Kind::Tensor: address = registers[operand.index].tensor().data(); break;
      case Operand::Kind::WrittenTensor: address = registers[operand.index].tensor().edit(); break;
      case Operand::Kind::Arena:
        address = moved_by(nullptr, table()[operand.base] + table()[operand.index]);
        break;
      case Operand::Kind::Fixed: address = code.constants[operand.index].tensor().data(); break;
      case Operand::Kind::SizeTable: address = table() + operand.index; break;
      case Operand::Kind::Number: numbers[index] = bits_of_number(registers[operand.index]);
    }
    addresses[index] = moved_by(address, operand.shift);
  }
}

bool SpecializedSteps::launch(const Op& op) const {
  const Site& site = code.sites[op.x];
  if (site.stops != Stops::Never) context.interruption.poll_after(site.iterations);
  LaunchArguments arguments;
  find_arguments(site, arguments);
  ++context.counters.kernel_launches;
  const auto enter = [&] {
    return supervision.clock == nullptr
               ? site.entry(arguments.addresses)
               : launch_timed(op, site.entry, arguments.addresses, *supervision.clock);
  };
  if (site.stops != Stops::Anywhere) return enter();
  KernelWatch watch(&context.interruption);
  const KernelWatch::Scope watched(watch, true);
  const bool has_succeeded = enter();
  watch.rethrow();
  return has_succeeded;
}

void SpecializedSteps::launch_native(const Op& op) const {
  const Site& site = code.sites[op.x];
  LaunchArguments arguments;
  arguments.addresses[site.operands.size()] = nullptr;  // The scratch memory, if there is none.
  find_arguments(site, arguments);
  int64_t parameters[NativeKernel::most_parameters];
  std::ranges::transform(site.numbers, parameters, [&](SizeRef number) { return number.in(table()); });
  ++context.counters.kernel_launches;
  const Interruption::Scope may_take_long(&context.interruption);
  const KernelClock::Time start =
      supervision.clock != nullptr ? std::chrono::steady_clock::now() : KernelClock::Time();
  const auto& launch = static_cast<const NativeLaunch&>(*op.node->payload);
  if (launch.threads == 1 || !share_parts(launch, arguments.addresses, parameters, context))
    launch.kernel.entry(arguments.addresses, parameters);
  if (supervision.clock != nullptr)
    supervision.clock->count(*op.node, start, std::chrono::steady_clock::now());
}

bool SpecializedSteps::save(const Op& op, std::span<const Value> inputs) const {
  if (!context.undo_log) context.undo_log = std::make_shared<UndoLog>();
  if (inputs.size() == 2) return context.undo_log->save(inputs[0].tensor(), op.y, inputs[1].tensor());
  context.undo_log->save(inputs[0].tensor());
  return true;
}

TensorRef SpecializedSteps::view(const Op& op, const Tensor& base) const {
  const Geometry& geometry = code.geometries[op.x];
  Layout layout = geometry.layout(table());
  return base.view(std::move(layout.sizes), std::move(layout.strides), geometry.offset(table()));
}

TensorRef SpecializedSteps::allocate(const Op& op) const {
  Layout layout = code.geometries[op.x].layout(table());
  return context.accelerator ? Tensor::empty_on(*context.accelerator, std::move(layout))
                             : Tensor::empty(std::move(layout));
}

}  // namespace rushlight::core
