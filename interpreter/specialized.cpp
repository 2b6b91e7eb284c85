#include "interpreter/specialized.h"

#include "runtime/facts/fact.h"
#include "runtime/facts/size_variables.h"
#include "runtime/kernel/accelerator.h"
#include "runtime/kernel/kernel_watch.h"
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

int64_t resolved(int64_t number, const Value& slot, const Context& context) {
  return slot.integer() == Term::no_slot ? number : context.sizes.numbers[slot.integer()];
}

Layout resolved(const Var& tensor, const Value& slots, const Context& context) {
  Layout layout = tensor.layout();
  if (slots.is_none()) return layout;
  const Value* slot = slots.list().items().data();
  for (Shape* numbers : {&layout.sizes, &layout.strides}) {
    for (int64_t& number : *numbers) number = resolved(number, *slot++, context);
  }
  return layout;
}

[[gnu::noinline]] bool launch_timed(const Op& op, KernelEntry entry, void* const* addresses,
                                    KernelClock& clock) {
  const KernelClock::Time start = std::chrono::steady_clock::now();
  const bool succeeded = entry(addresses);
  clock.count(*op.node, start, std::chrono::steady_clock::now());
  return succeeded;
}

}  // namespace

bool SpecializedSteps::guards_hold(const Op& op) const {
  const auto values = inputs_of(op, *this);
  const auto& guards = static_cast<const Guards&>(*op.node->payload);
  if (guards.hold_for({values.data(), values.size()}) &&
      (supervision.fault_injector == nullptr || !supervision.fault_injector->should_fail()))
    return true;
  if (supervision.failure != nullptr)
    *supervision.failure = guards.explain_failure(*op.node, {values.data(), values.size()});
  return false;
}

Exit SpecializedSteps::bind_sizes(const Op& op) const {
  const auto sources = inputs_of(op, *this);
  const SizeProgram& program = static_cast<const SizeVariables&>(*op.node->payload).program;
  const std::string_view objection = program.run({sources.data(), sources.size()}, context);
  if (!objection.empty()) {
    if (supervision.failure == nullptr) return Exit::GuardFailed;
    *supervision.failure = {{}, fmt::format("sizes that agree with {}", objection), {}, op.node->location};
    for (const Value* source : sources) {
      std::string& seen = supervision.failure->seen;
      seen.append(seen.empty() ? "" : ", ")
          .append(to_string(source->is_tensor() ? Fact::outline_of(*source) : Fact::equal_to(*source)));
    }
    return Exit::GuardFailed;
  }
  const auto bytes = static_cast<size_t>(context.sizes.numbers[program.arena_size]);
  if (bytes <= context.arena.size()) return Exit::Returned;
  try {
    // Reserve extra, so that slowly growing sizes do not reallocate the arena in every call.
    context.arena.reserve(bytes + bytes / 4);
    context.pool.trim();
    return Exit::Returned;
  } catch (const OutOfMemory&) {
    return Exit::KernelFailed;
  }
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
      case Operand::Kind::Arena: address = context.arena.data() + context.sizes.numbers[operand.index]; break;
      case Operand::Kind::Fixed: address = code.constants[operand.index].tensor().data(); break;
      case Operand::Kind::SizeTable: address = context.sizes.numbers.data(); break;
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

TensorRef SpecializedSteps::view(const Op& op, const Tensor& base) const {
  const Value& slots = code.constants[op.y];
  Layout layout = resolved(*op.node->outputs()[0], slots, context);
  const int64_t offset = code.constants[op.x].integer();
  return base.view(std::move(layout.sizes), std::move(layout.strides),
                   slots.is_none() ? offset : resolved(offset, slots.list().items().back(), context));
}

TensorRef SpecializedSteps::allocate(const Op& op) const {
  Layout layout = resolved(*op.node->outputs()[0], code.constants[op.y], context);
  return context.accelerator ? Tensor::empty_on(*context.accelerator, std::move(layout))
                             : Tensor::empty(std::move(layout));
}

Layout SpecializedSteps::layout_of(const Node& call, size_t result) const {
  const Value* slots = call.find_attribute("slots");
  return resolved(*call.output(result), slots != nullptr ? children_of(*slots)[result] : Value(), context);
}

}  // namespace rushlight::core
