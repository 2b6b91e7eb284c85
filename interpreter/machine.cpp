#include "interpreter/machine.h"

#include <bit>
#include <unordered_set>

#include "autograd/tape.h"
#include "interpreter/interpret.h"
#include "interpreter/native_loop.h"
#include "interpreter/on_device.h"
#include "interpreter/specialized.h"
#include "interpreter/undo_log.h"
#include "operators/unregistered.h"
#include "runtime/facts/fact.h"
#include "runtime/facts/record.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/kernel/accelerator.h"
#include "runtime/support/processor.h"
#include "runtime/support/stack.h"
#include "runtime/value/weight.h"

namespace rushlight::core {
namespace {

constexpr int deepest_call = 256;
/// The stack space that kernels need, for a sweep's addresses and a product's partial sums.
constexpr size_t stack_for_kernels = size_t{32} << 10;
constexpr size_t most_described_arguments = 8;

struct FunctionCode final : Callable {
  explicit FunctionCode(const Graph& graph) : bytecode(compile_bytecode(graph, Profiling::Off)) {}
  void call(std::span<Value> inputs, std::span<Value> outputs, Context& context) override {
    run(bytecode, inputs, Inputs::Consume, outputs, context);
  }
  std::string summary() const override { return {}; }
  Bytecode bytecode;
};

const Bytecode& bytecode_of(const Function& function) {
  const auto make = [](const Graph& graph) -> std::unique_ptr<Callable> {
    return std::make_unique<FunctionCode>(graph);
  };
  return static_cast<FunctionCode&>(function.code(make)).bytecode;
}

Value call(const Function& function, std::span<Value> arguments, Inputs use, Context& context) {
  context.interruption.poll(Interruption::Small);
  Value result;
  run(bytecode_of(function), arguments, use, {&result, 1}, context);
  return result;
}

std::string describe_call(const Operator& op, std::span<const Value> arguments) {
  std::string text;
  if (op.schema.name.starts_with("rl::")) return text;
  for (const Value& argument : arguments.first(std::min(arguments.size(), most_described_arguments))) {
    text.append(text.empty() ? "" : ", ").append(describe(argument));
  }
  return fmt::format("{}({}{})", op.schema.name, text,
                     arguments.size() > most_described_arguments ? ", ..." : "");
}

/// The operators whose result a specialized graph allocates.
std::string describe_writer(const Var& result) {
  for (const Use& use : result.uses()) {
    if (const auto* launch = dynamic_cast<const TimedKernel*>(use.user->payload.get())) return launch->label;
  }
  return "a result";
}

template <class T>
T& payload_of(const Op& op) {
  return static_cast<T&>(*op.node->payload);
}

/// One activation: its registers, and its operand stack above them.
class Frame {
 public:
  Frame(const Bytecode& code, Context& context, const Supervision& supervision)
      : code_(code),
        context_(context),
        supervision_(supervision),
        tape_(code.is_specialized ? nullptr : context.tape),
        slots_(code.register_count + code.stack_size + 1),
        registers_(slots_.data()),
        top_(registers_ + code.register_count) {
    if (context.call_depth == deepest_call) fail("script calls nest more than {} deep", deepest_call);
    check_stack_at(context.call_depth + 1, stack_reserve + (code.is_specialized ? stack_for_kernels : 0));
    if (code.is_specialized) synchronize_instructions();
    ++context.call_depth;
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { --context_.call_depth; }

  Exit run(std::span<Value> inputs, Inputs use, std::span<Value> outputs) {
    for (size_t index = 0; index < inputs.size(); ++index) {
      registers_[index] = use == Inputs::Consume ? std::move(inputs[index]) : inputs[index];
    }
    const Op* op = code_.ops.data();
    try {
      const Exit exit = dispatch(op);
      if (exit == Exit::Returned) std::ranges::move(top(outputs.size()), outputs.begin());
      return exit;
    } catch (Error& error) {
      explain(error, *op);
      throw;
    } catch (const std::bad_alloc&) {
      OutOfMemory error("out of memory: the heap has no room left");
      explain(error, *op);
      throw OutOfMemory(std::move(error));
    }
  }

 private:
  // Slots above the top hold None, so a push needs no release.
  void push(Value value) { new (top_++) Value(std::move(value)); }
  Value pop() { return std::move(*--top_); }
  std::span<Value> top(size_t count) const { return {top_ - count, count}; }

  void replace(size_t count, Value result) {
    while (count-- > 0) pop();
    push(std::move(result));
  }

  Values take(size_t count) {
    top_ -= count;
    return {std::make_move_iterator(top_), std::make_move_iterator(top_ + count)};
  }

  void explain(Error& error, const Op& op) const {
    const Operator* called = op.node != nullptr && op.code != OpCode::Unpack ? op.node->op : nullptr;
    if (called != nullptr && called->role != Role::Raise) error.blame(describe_call(*called, top(op.x)));
    if (op.code == OpCode::Allocate) error.blame(describe_writer(*op.node->output()));
    for (const Location* at = op.node != nullptr && op.code != OpCode::HotTrip ? op.node->location.get()
                                                                               : nullptr;
         at != nullptr; at = at->caller.get()) {
      error.add_frame(to_string(*at));
    }
  }

  SpecializedSteps specialized() const { return {code_, registers_, context_, supervision_}; }

  void call_method(const Op& op) {
    const std::string& name = op.node->attribute("name").string();
    const Type& type = *top(op.x)[0].object().type();
    const Function* method = type.find_method(name);
    if (method == nullptr || method->schema().parameters.size() != static_cast<size_t>(op.x)) {
      fail("{} has no method '{}' that takes {} arguments", type.name, name, op.x - 1);
    }
    replace(op.x, call(*method, top(op.x), Inputs::Consume, context_));
  }

  Value run_primitive(const Op& op) {
    const Args args{*op.node->op, top(op.x), context_};
    return context_.accelerator ? run_on_device(args, op.code == OpCode::TensorOperator) : args.op.run(args);
  }

  /// An interrupt may stop the operator halfway, unless it is a write, which the caller would see half done.
  Value run_tensor_primitive(const Op& op) {
    const Interruption::Scope may_take_long(op.node->op->role == Role::Write ? nullptr
                                                                             : &context_.interruption);
    // A hot call may neither compile nor rebuild a weight, so it keeps the weights that it reads.
    if (context_.kernels == nullptr) return run_primitive(op);
    if (code_.is_specialized) {
      const Setting portable(context_.kernels, nullptr);
      return run_primitive(op);
    }
    const BriefReading reading(top(op.x));
    return run_primitive(op);
  }

  /// What the operator's shape rule says of each tensor that it returns.
  SmallVector<Layout, 2> promised_layouts(const Op& op) {
    SmallVector<Layout, 2> layouts;
    if (op.node->op->body == nullptr) return layouts;
    for (size_t index = 0; code_.is_specialized && index < op.node->outputs().size(); ++index) {
      if (op.node->output(index)->type->layout)
        layouts.push_back(code_.geometries[op.y + layouts.size()].layout(specialized().table()));
    }
    if (code_.is_specialized) return layouts;
    const Value likes = run_composite(op);
    for (const Value& like : likes.is_tensor() ? std::span(&likes, 1) : children_of(likes))
      layouts.push_back(Layout::contiguous(like.tensor().dtype(), like.tensor().sizes()));
    return layouts;
  }

  Value run_host(const Op& op) {
    const SmallVector<Layout, 2> promised = promised_layouts(op);
    ++context_.counters.host_calls;
    Value result = run_primitive(op);
    const Layout* next = promised.data();
    for (const Value& given :
         result.is(Value::Tag::Tuple) ? children_of(result) : std::span<const Value>(&result, 1)) {
      if (promised.empty() || !given.is(Value::Tag::Tensor)) continue;
      if (given.tensor().layout() != *next)
        fail("it returned {}, but its shape rule says {}", describe(given), to_string(*next));
      ++next;
    }
    return result;
  }

  Value run_composite(const Op& op) { return call(*op.node->op->body, top(op.x), Inputs::Keep, context_); }

  /// A composite whose script has an executor. Its arguments stay on the stack, for its error message.
  Value run_opened(const Op& op) {
    Values inputs(top_ - op.x, top_);
    Value result;
    payload_of<Callable>(op).call(span_of(inputs), {&result, 1}, context_);
    return result;
  }

  template <Value (Frame::*run)(const Op&)>
  void apply(const Op& op) {
    replace(op.x, tape_ == nullptr ? (this->*run)(op) : apply_on_tape(op, run));
  }

  [[gnu::noinline]] Value apply_on_tape(const Op& op, Value (Frame::*run)(const Op&)) {
    const auto work = [&] { return (this->*run)(op); };
    return tape_->apply(*op.node->op, top(op.x), std::ref(work));
  }

  void read_number(const Op& op) {
    const bool reads_tensor = op.x > 0 && top(op.x)[0].is_tensor();
    apply<&Frame::run_primitive>(op);
    auto& ints = context_.ints_read;
    if (reads_tensor && top_[-1].is(Value::Tag::Int) && ints.size() < ints.capacity())
      ints.push_back(top_[-1].integer());
  }

  void run_region(const Op& op) {
    if (op.node->op != nullptr) {
      apply<&Frame::run_opened>(op);
      if (op.y == 0) pop();
      if (op.y > 1) unpack(op.y);
      return;
    }
    Values results(op.y);
    Values inputs = take(op.x);
    payload_of<Callable>(op).call(span_of(inputs), span_of(results), context_);
    for (Value& result : results) push(std::move(result));
  }

  void take_native_trips(const Op& op) {
    const NativeLoop* loop =
        op.y == 1 ? payload_of<HotLoop>(op).as_native(context_) : &payload_of<NativeLoop>(op);
    if (loop != nullptr) loop->take_trips(code_.sites[op.x], registers_, top_, context_);
  }

  void unpack(size_t count) {
    const Value packed = pop();
    const Values& items = packed.is(Value::Tag::List) ? packed.list().items() : packed.tuple().items();
    if (items.size() != count) fail("expected {} values to unpack, but there are {}", count, items.size());
    for (const Value& item : items) push(item);
  }

  void make_dict(size_t count) {
    auto dict = Ref<Dict>::make();
    const std::span<Value> entries = top(count);
    for (size_t index = 0; index < count; index += 2)
      dict->set(std::move(entries[index]), std::move(entries[index + 1]));
    replace(count, dict);
  }

  void index_tuple() {
    const Values& items = top_[-2].tuple().items();
    const auto size = static_cast<int64_t>(items.size());
    const int64_t index = top_[-1].integer();
    if (index < -size || index >= size) fail("index {} is out of range for a tuple of {}", index, size);
    replace(2, items[index < 0 ? index + size : index]);
  }

  /// The instructions that neither jump nor leave.
  void execute(const Op& op) {
    const auto output_type = [&]() -> const TypePtr& { return op.node->outputs()[0]->type; };
    switch (op.code) {
      case OpCode::HostOperator: return apply<&Frame::run_host>(op);
      case OpCode::ReadNumber: return read_number(op);
      case OpCode::KeepWrites:
        if (context_.undo_log) context_.undo_log->clear();
        return;
      case OpCode::Warn:
        if (context_.warnings != nullptr)
          context_.warnings->warn(op.node->location.get(), top(op.x)[0].string());
        return replace(op.x, {});
      case OpCode::Composite: return apply<&Frame::run_composite>(op);
      case OpCode::Call: return replace(op.x, call(*op.node->callee, top(op.x), Inputs::Consume, context_));
      case OpCode::CallMethod: return call_method(op);
      case OpCode::NativeTrips: return take_native_trips(op);
      case OpCode::HotTrip:
      case OpCode::Region: return run_region(op);
      case OpCode::Missing: refuse_missing(*op.node);
      case OpCode::GetAttr: return replace(1, top_[-1].object().get(op.x));
      case OpCode::SetAttr: {
        if (context_.accelerator) check_is_not_captured(context_, "assigns an attribute");
        Value value = pop();
        return pop().object().set(op.x, std::move(value));
      }
      case OpCode::CreateObject: return push(Ref<Object>::make(output_type(), output_type()->fields.size()));
      case OpCode::IsInstance: return replace(1, conforms(top_[-1], *payload_of<TypePayload>(op).type));
      case OpCode::MakeTuple:
        return push(make_tuple_value(take(op.x), output_type()->name.empty() ? nullptr : output_type()));
      case OpCode::MakeList: return push(make_list(take(op.x)));
      case OpCode::MakeDict: return make_dict(op.x);
      case OpCode::Unpack: return unpack(op.x);
      case OpCode::TupleIndex: return index_tuple();
      case OpCode::Observe:
        if (supervision_.records)
          payload_of<Record>(op).observe(top_[-1], {context_.ints_read.data(), context_.ints_read.size()});
        return context_.ints_read.clear();
      case OpCode::CountRun:
        if (supervision_.records) payload_of<Record>(op).count_run();
        return context_.ints_read.clear();
      case OpCode::TypeCheck: return push(specialized().guards_hold(op));
      case OpCode::Size: return push(context_.sizes.numbers[op.x]);
      case OpCode::View: return replace(1, specialized().view(op, top_[-1].tensor()));
      case OpCode::Allocate: return push(specialized().allocate(op));
      default: throw_internal("an instruction has no handler");
    }
  }

  /// Leaves `op` at the instruction that failed, if one does.
  Exit dispatch(const Op*& op) {
    for (;; ++op) {
      switch (op->code) {
        case OpCode::Load: push(registers_[op->x]); break;
        case OpCode::Move: push(std::move(registers_[op->x])); break;
        case OpCode::Constant: push(code_.constants[op->x]); break;
        case OpCode::Store: registers_[op->x] = pop(); break;
        case OpCode::Clear: registers_[op->x] = Value(); break;
        case OpCode::Drop: pop(); break;
        case OpCode::Jump: op = &code_.ops[op->x - 1]; break;
        case OpCode::JumpUnless:
          if (!pop().boolean()) op = &code_.ops[op->x - 1];
          break;
        case OpCode::NextTrip: {
          context_.interruption.poll(Interruption::Small);
          Value& condition = top_[-op->x - 1];
          const int64_t trip = registers_[op->y].integer() + 1;
          if (condition.boolean() && trip < registers_[op->y + 1].integer()) {
            condition = registers_[op->y] = trip;
            ++op;
          }
          break;
        }
        case OpCode::TierUp:
          if (!payload_of<HotLoop>(*op).is_hot()) op = &code_.ops[op->x - 1];
          break;
        case OpCode::BindSizes:
          if (const Exit exit = specialized().bind_sizes(*op); exit != Exit::Returned) return exit;
          break;
        case OpCode::TensorOperator:
          context_.interruption.poll(Interruption::Large);
          ++context_.counters.interpreted_ops;
          apply<&Frame::run_tensor_primitive>(*op);
          break;
        case OpCode::Operator: apply<&Frame::run_primitive>(*op); break;
        case OpCode::Guard:
          if (!specialized().guards_hold(*op)) return Exit::GuardFailed;
          break;
        case OpCode::Launch:
          if (!specialized().launch(*op) || specialized().fails_on_purpose(*op)) return Exit::KernelFailed;
          break;
        case OpCode::NativeLaunch:
          specialized().launch_native(*op);
          if (specialized().fails_on_purpose(*op)) return Exit::KernelFailed;
          break;
        case OpCode::Save:
          if (!specialized().save(*op, top(op->x))) return Exit::KernelFailed;
          for (int32_t input = 0; input < op->x; ++input) pop();
          break;
        case OpCode::Sweep:
          if (!specialized().sweep(*op) || specialized().fails_on_purpose(*op)) return Exit::KernelFailed;
          break;
        case OpCode::KernelLoop:
          if (!specialized().kernel_loop(*op, pop().integer()) || specialized().fails_on_purpose(*op))
            return Exit::KernelFailed;
          break;
        case OpCode::Replay:
          if (!replay_on_device(code_, *op, registers_, context_)) return Exit::KernelFailed;
          break;
        case OpCode::Fallback: return Exit::GuardFailed;
        case OpCode::Return: return Exit::Returned;
        default: execute(*op);
      }
    }
  }

  const Bytecode& code_;
  Context& context_;
  const Supervision& supervision_;
  Tape* tape_;
  SmallVector<Value, 32> slots_;
  Value* registers_;
  Value* top_;
};

}  // namespace

bool FaultInjector::fails_guard() {
  if (fails_kernel()) return true;
  // Hash the count, so that the faults cannot fall into step with a loop's period.
  uint64_t draw = ++draws_ * 0x9e3779b97f4a7c15;
  draw = (draw ^ draw >> 31) * 0xd6e8feb86659fd93;
  return static_cast<double>(draw >> 11) * 0x1p-53 < rate_;
}

Exit run(const Bytecode& code, std::span<Value> inputs, Inputs use, std::span<Value> outputs,
         Context& context, const Supervision& supervision) {
  context.arena.reserve(code.arena_size);
  return Frame(code, context, supervision).run(inputs, use, outputs);
}

void compile_callees(const Graph& graph) {
  std::unordered_set<const Function*> seen{nullptr};
  for (std::vector<const Graph*> pending{&graph}; !pending.empty();) {
    const std::vector<Node*> nodes = pending.back()->all_nodes();
    pending.pop_back();
    for (const Node* node : nodes) {
      const Function* callee = node->op != nullptr ? node->op->body : node->callee;
      if (!seen.insert(callee).second) continue;
      bytecode_of(*callee);
      pending.push_back(&callee->graph());
    }
  }
}

Value interpret(const Function& function, std::span<Value> arguments, Context& context) {
  ensure(arguments.size() == function.schema().parameters.size(),
         "a function got the wrong number of arguments");
  return call(function, arguments, Inputs::Consume, context);
}

}  // namespace rushlight::core
