#include "interpreter/native_loop.h"

#include "runtime/ir/operator.h"
#include "runtime/support/processor.h"

namespace rushlight::core {
namespace {

using Place = NativeLoop::Place;
using Request = NativeLoop::Request;

/// One run of a native loop. It owns the slots, and serves the generated code's requests.
class LoopRun {
 public:
  LoopRun(const NativeLoop& loop, Context& context)
      : slots(loop.slot_count), loop_(loop), context_(context), held_(loop.held_count) {
    slots[NativeLoop::Activation] = reinterpret_cast<intptr_t>(this);
  }

  Value read(const Place& place) const {
    if (place.kind == Place::Kind::Held) return held_[place.index];
    if (place.kind == Place::Kind::Constant) return loop_.constants[place.index];
    if (place.kind == Place::Kind::NumberOrNone && slots[place.index + 1] == 0) return {};
    const int64_t bits = slots[place.index];
    if (place.tag == Value::Tag::Float) return std::bit_cast<double>(bits);
    return place.tag == Value::Tag::Int ? Value(bits) : Value(bits != 0);
  }

  /// False if the code was made for another kind of value.
  bool write(const Place& place, const Value& value) {
    if (place.kind == Place::Kind::Constant) return identical(value, loop_.constants[place.index]);
    if (place.kind == Place::Kind::Held) {
      held_[place.index] = value;
      return true;
    }
    if (place.kind == Place::Kind::NumberOrNone) {
      slots[place.index + 1] = value.is_none() ? 0 : 1;
      if (value.is_none()) return true;
    }
    if (!value.is(place.tag)) return false;
    slots[place.index] = static_cast<int64_t>(bits_of_number(value));
    return true;
  }

  bool write_all(const std::vector<Place>& places, std::span<const Value> values) {
    if (places.size() != values.size()) return false;
    for (size_t index = 0; index < places.size(); ++index) {
      if (!write(places[index], values[index])) return false;
    }
    return true;
  }

  /// Serves one request. It must not throw, because exceptions cannot unwind through generated code.
  static void help(int64_t* slots, int64_t request) noexcept {
    LoopRun& run = *reinterpret_cast<LoopRun*>(slots[NativeLoop::Activation]);
    slots[NativeLoop::MayGoOn] = 0;
    try {
      run.context_.interruption.poll(request == NativeLoop::poll ? Interruption::Large : Interruption::Small);
      slots[NativeLoop::MayGoOn] = request == NativeLoop::poll || run.answer(run.loop_.requests[request]);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the interpreter will raise it again.
    } catch (...) {
      run.exception = std::current_exception();
    }
  }

  SmallVector<int64_t, 64> slots;
  std::exception_ptr exception;

 private:
  bool answer(const Request& request) {
    Values inputs;
    for (const Place& place : request.inputs) inputs.push_back(read(place));
    if (request.kind == Request::Kind::GetAttr)
      return write(request.outputs[0], inputs[0].object().get(request.attribute));
    if (request.kind == Request::Kind::Unpack) return unpack(inputs[0], request);
    const Value result = request.op->run({*request.op, span_of(inputs), context_});
    if (request.outputs.size() > 1) return unpack(result, request);
    return request.outputs.empty() || write(request.outputs[0], result);
  }

  bool unpack(const Value& packed, const Request& request) {
    return write_all(request.outputs,
                     span_of(packed.is(Value::Tag::List) ? packed.list().items() : packed.tuple().items()));
  }

  const NativeLoop& loop_;
  Context& context_;
  SmallVector<Value, 8> held_;
};

}  // namespace

NativeLoop::NativeLoop() { program.helper = LoopRun::help; }

void NativeLoop::compile(scalar::CodeGenerator& generator) noexcept {
  try {
    code_ = generator.compile(program);
    published_.store(code_.get(), std::memory_order_release);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): only speed is lost.
  }
}

void NativeLoop::take_trips(const Site& site, Value* registers, Value* top, Context& context) const {
  const CompiledKernel* compiled = code();
  Value* state = top - carried.size();
  Value& condition = state[-1];
  Value& last_trip = registers[site.operands[0].index];
  const int64_t most_trips = registers[site.operands[0].index + 1].integer();
  if (compiled == nullptr || !condition.boolean() || last_trip.integer() + 1 >= most_trips) return;

  LoopRun run(*this, context);
  run.slots[Trip] = last_trip.integer() + 1;
  run.slots[MostTrips] = most_trips;
  if (!run.write_all(carried, {state, top})) return;
  for (size_t index = 0; index < free_variables.size(); ++index) {
    if (!run.write(free_variables[index], registers[site.operands[index + 1].index])) return;
  }
  void* const buffer = run.slots.data();
  ++context.counters.kernel_launches;
  synchronize_instructions();
  compiled->entry(&buffer);
  if (run.exception) std::rethrow_exception(run.exception);

  for (const Place& place : carried) *state++ = run.read(place);
  last_trip = run.slots[Trip] - 1;
  if (run.slots[HasEnded] == 0) return;
  condition = false;
  ++context.counters.specialized_runs;
}

}  // namespace rushlight::core
