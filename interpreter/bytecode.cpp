#include "interpreter/bytecode.h"

#include <algorithm>
#include <bit>

#include "interpreter/liveness.h"
#include "interpreter/native_loop.h"
#include "operators/elementwise/copy.h"
#include "runtime/kernel/accelerator.h"
#include "runtime/kernel/kernel_watch.h"
#include "runtime/kernel/native_kernel.h"

namespace rushlight::core {
namespace {

bool counts_as_tensor_work(const Operator& op) {
  if (op.role == Role::ReadsData)
    return !op.schema.results.empty() && op.schema.results[0]->is(TypeKind::Tensor);
  return op.role == Role::Write || (op.role == Role::Compute && !only_allocates(op));
}

int32_t slot_of(const Node& access) {
  const std::string& name = access.attribute("name").string();
  const std::optional<size_t> slot = access.input()->type->find_field(name);
  if (!slot) fail("{} has no attribute '{}'", to_string(*access.input()->type), name);
  return static_cast<int32_t>(*slot);
}

class Emitter {
 public:
  Emitter(const Graph& graph, Profiling profiling) : liveness_(graph), profiling_(profiling) {
    for (const Var* parameter : graph.parameters()) registers_[parameter] = new_register();
    emit_body(graph);
    emit(OpCode::Return);
  }

  Bytecode finish() {
    if (std::ranges::count(code_.ops, OpCode::Replay, &Op::code) > 0)
      std::swap(code_.arena_size, code_.device_arena_size);
    return std::move(code_);
  }

 private:
  int32_t here() const { return static_cast<int32_t>(code_.ops.size()); }

  int32_t emit(OpCode code, size_t x = 0, size_t y = 0) {
    code_.ops.push_back({code, static_cast<int32_t>(x), static_cast<int32_t>(y), node_});
    return here() - 1;
  }

  int32_t label() { return last_label_ = here(); }
  int32_t new_register() { return static_cast<int32_t>(code_.register_count++); }

  int32_t add_constant(const Value& value) {
    code_.constants.push_back(value);
    return static_cast<int32_t>(code_.constants.size()) - 1;
  }

  void release(const Var* var) {
    const auto held = registers_.find(var);
    free_registers_.push_back(held->second);
    registers_.erase(held);
  }

  void store(const Var* var) {
    if (liveness_.last_user(var) == nullptr) {
      emit(OpCode::Drop);
      return;
    }
    if (free_registers_.empty()) free_registers_.push_back(new_register());
    emit(OpCode::Store, registers_[var] = free_registers_.back());
    free_registers_.pop_back();
  }

  void store_all(const Vars& vars, size_t first = 0) {
    for (size_t index = vars.size(); index-- > first;) store(vars[index]);
  }

  void push(const Var* var, bool may_move) {
    if (const Value* constant = var->constant()) {
      emit(OpCode::Constant, add_constant(*constant));
      return;
    }
    const int32_t held = registers_.at(var);
    if (!may_move || liveness_.last_user(var) != node_) {
      emit(OpCode::Load, held);
      return;
    }
    // A value that was stored just now can simply stay on the stack.
    if (here() > last_label_ && code_.ops.back().code == OpCode::Store && code_.ops.back().x == held) {
      code_.ops.pop_back();
    } else {
      emit(OpCode::Move, held);
    }
    release(var);
  }

  void push_inputs(const Node& node) {
    const Vars& inputs = node.inputs();
    std::unordered_map<const Var*, size_t> last_use;
    for (size_t index = 0; index < inputs.size(); ++index) last_use[inputs[index]] = index;
    for (size_t index = 0; index < inputs.size(); ++index) {
      push(inputs[index], node.blocks().empty() && last_use[inputs[index]] == index);
    }
    code_.stack_size = std::max({code_.stack_size, inputs.size() + node.outputs().size() + 1});
  }

  /// Leaves the block's results on the stack.
  void emit_body(const Block& block) {
    for (const Node* node : block.nodes()) {
      node_ = node;
      emit_node(*node);
      for (const Var* var : liveness_.dying_at(*node)) {
        if (!registers_.contains(var)) continue;
        emit(OpCode::Clear, registers_[var]);
        release(var);
      }
    }
    node_ = &block.end();
    push_inputs(block.end());
  }

  void emit_if(const Node& node) {
    push_inputs(node);
    const int32_t to_else = emit(OpCode::JumpUnless);
    emit_body(node.block(0));
    const int32_t to_end = emit(OpCode::Jump);
    code_.ops[to_else].x = label();
    emit_body(node.block(1));
    code_.ops[to_end].x = label();
    store_all(node.outputs());
  }

  void emit_hot_trip(const Node& loop, int32_t head) {
    const int32_t to_block = emit(OpCode::TierUp);
    size_t inputs = loop.block().parameters().size();
    for (const Var* var : free_variables_of(loop.block())) {
      if (var->constant() != nullptr) continue;
      push(var, false);
      ++inputs;
    }
    code_.stack_size = std::max(code_.stack_size, inputs);
    emit(OpCode::HotTrip, inputs, loop.block().results().size());
    emit(OpCode::Jump, head);
    code_.ops[to_block].x = label();
  }

  void emit_native_trips(const Node& loop, int32_t counter) {
    const bool is_profiled = profiling_ == Profiling::On && loop.payload;
    if (!is_profiled && NativeLoop::of(loop) == nullptr) return;
    Site site{{{Operand::Kind::Number, counter}}};
    for (const Var* var : free_variables_of(loop.block())) {
      if (var->constant() == nullptr) site.operands.push_back(locate(var));
    }
    emit(OpCode::NativeTrips, code_.sites.size(), is_profiled ? 1 : 0);
    code_.sites.push_back(std::move(site));
  }

  /// The carried values lie on the stack at the loop's head, and stay there as its outputs.
  void emit_loop(const Node& node) {
    const int32_t counter = new_register();
    emit(OpCode::Constant, add_constant(-1));
    emit(OpCode::Store, counter);
    push(node.input(0), false);
    emit(OpCode::Store, new_register());
    for (size_t index = 1; index < node.inputs().size(); ++index) push(node.input(index), false);
    code_.stack_size = std::max(code_.stack_size, node.inputs().size());
    const int32_t head = label();
    emit_native_trips(node, counter);
    emit(OpCode::NextTrip, node.outputs().size(), counter);
    const int32_t to_end = emit(OpCode::Jump);
    if (profiling_ == Profiling::On && node.payload) emit_hot_trip(node, head);
    store_all(node.block().parameters());
    emit_body(node.block());
    emit(OpCode::Jump, head);
    code_.ops[to_end].x = label();
    store_all(node.outputs());
    emit(OpCode::Drop);
  }

  Operand locate(const Var* var) {
    if (const Value* constant = var->constant()) return {Operand::Kind::Fixed, add_constant(*constant)};
    if (var->is_made_by(NodeKind::ArenaSlot)) {
      const auto& slot = var->node()->payload_as<ArenaSlot>();
      if (!slot.part) return {Operand::Kind::Arena, 0, slot.offset.exact()};
      const auto [base, offset] = code_.sizes->place_of(slot);
      return {Operand::Kind::Arena, offset, 0, base};
    }
    return {var->type->is(TypeKind::Tensor) ? Operand::Kind::Tensor : Operand::Kind::Number,
            registers_.at(var)};
  }

  static void fit_operands(const Launch& launch, Operand* operand) {
    for (size_t buffer = 0; buffer < launch.byte_shifts.size(); ++buffer, ++operand) {
      operand->shift += launch.byte_shifts[buffer];
      if (operand->kind == Operand::Kind::Tensor && launch.writes(buffer))
        operand->kind = Operand::Kind::WrittenTensor;
    }
  }

  static void presolve(const Node& launch, Site& site) {
    for (uint8_t index = 0; const Operand& operand : site.operands) {
      const Var& input = *launch.input(index);
      Site::Address address{0, operand.shift};
      if (operand.kind == Operand::Kind::Arena && operand.base == 0) {
        address.mask_of_arena = -1;
      } else if (operand.kind == Operand::Kind::Fixed && input.type->layout) {
        // The compiler has made this constant, and nothing will move its bytes.
        address.rest += std::bit_cast<intptr_t>(input.constant()->tensor().data());
      } else if (!input.type->is(TypeKind::None)) {  // A sweep counts positions from None, as address 0.
        site.unknown.push_back(index);
      }
      site.addresses.push_back(address);
      ++index;
    }
  }

  SizeRef ref_of(Size size) const {
    return size.is_constant() ? SizeRef{0, size.exact()} : code_.sizes->program.ref_of(size);
  }

  /// The factor of a parameter that is a multiple of the present sweep's slice length.
  std::optional<Size> per_slice_factor(Size parameter) const {
    return slice_length_.is_constant() ? std::nullopt : exact_quotient(parameter, slice_length_);
  }

  void add_parameters(Sizes parameters, Site& site) const {
    if (parameters.empty()) return;
    for (Size& parameter : parameters) parameter = per_slice_factor(parameter).value_or(parameter);
    site.unknown.push_back(site.operands.size());
    site.operands.push_back({Operand::Kind::SizeTable, code_.sizes->parameters(parameters)});
    site.addresses.push_back({0, 0});
  }

  Site site_of(const Node& node) {
    Site site;
    for (const Var* input : node.is(NodeKind::BindSizes) ? SizeBinding::sources_of(node) : node.inputs())
      site.operands.push_back(locate(input));
    if (node.is(NodeKind::Launch)) {
      site.entry = node.payload_as<Launch>().code->entry;
      fit_operands(node.payload_as<Launch>(), site.operands.data());
      presolve(node, site);
      add_parameters(node.payload_as<Launch>().kernel.parameters, site);
    } else if (node.is(NodeKind::NativeLaunch)) {
      for (const Size size : node.payload_as<NativeLaunch>().kernel.parameters)
        site.numbers.push_back(ref_of(size));
      for (Operand& written :
           std::span(site.operands).subspan(node.payload_as<NativeLaunch>().kernel.operands.size())) {
        if (written.kind == Operand::Kind::Tensor) written.kind = Operand::Kind::WrittenTensor;
      }
      presolve(node, site);
    } else if (node.is(NodeKind::Replay)) {
      const auto& work = node.payload_as<Replay>();
      for (size_t index = 0; index < site.operands.size(); ++index) {
        Operand::Kind& kind = site.operands[index].kind;
        if (kind == Operand::Kind::Tensor && work.inputs[index].is_written)
          kind = Operand::Kind::WrittenTensor;
      }
      for (const Size size : work.sizes) site.numbers.push_back(ref_of(size));
    }
    return site;
  }

  /// A launch that writes to the caller's tensors cannot be interrupted, unless the undo log covers it. After
  /// the first such write, only long launches can.
  bool is_interruptible(bool writes, bool is_long) {
    writes &= !is_logging_;
    has_committed_ |= writes;
    return !writes && (is_long || !has_committed_);
  }

  void emit_launch(const Node& node) {
    emit_site(OpCode::Launch, node);
    Site& site = code_.sites.back();
    const Kernel& kernel = node.payload_as<Launch>().kernel;
    site.iterations = iterations_of(kernel);
    const bool polls = polls_for_interrupts(kernel);
    if (is_interruptible(commits(node), polls || site.iterations > KernelWatch::interval))
      site.stops = polls ? Stops::Anywhere : Stops::Before;
    code_.ops.back().y = restart_flag();
  }

  int32_t restart_flag() const { return has_committed_ || has_set_state_ ? 0 : 1; }

  void emit_save(const Node& node) {
    const Value* dim = node.find_attribute("dim");
    emit(OpCode::Save, node.inputs().size(), dim != nullptr ? dim->integer() : 0);
    is_logging_ = true;
  }

  void emit_site(OpCode code, const Node& node) {
    emit(code, code_.sites.size(), restart_flag());
    code_.sites.push_back(site_of(node));
    store_all(node.outputs());
  }

  void emit_binding(const Node& node) {
    const auto& binding = node.payload_as<SizeBinding>();
    if (!code_.sizes) code_.sizes = std::make_unique<SizeCode>(*binding.space);
    emit(OpCode::BindSizes, code_.sites.size(), code_.sizes->add_stage(binding));
    code_.sites.push_back(site_of(node));
  }

  void reserve_fixed_place(const Node& node) {
    const auto& slot = node.payload_as<ArenaSlot>();
    const Layout layout = sample_of(node.output()->layout());
    if (!slot.part)
      code_.arena_size = std::max<size_t>(
          code_.arena_size, slot.offset.exact() + layout.reach().high * element_size(layout.dtype));
  }

  size_t add_geometry(const SymbolicLayout& layout, Size offset = 0) {
    code_.geometries.emplace_back(layout, offset, code_.sizes ? &code_.sizes->program : nullptr);
    return code_.geometries.size() - 1;
  }

  SweepStage sweep_stage_of(const Node& node, int threads) {
    const auto& launch = node.payload_as<Launch>();
    SweepStage stage{&node, site_of(node), {}};
    for (const auto& [bytes, is_per_thread] : launch.steps)
      stage.steps.push_back({ref_of(bytes), is_per_thread});
    stage.steps.resize(stage.site.operands.size());
    stage.parameter_count = launch.kernel.parameters.size();
    for (size_t position = 0; position < stage.parameter_count; ++position) {
      if (per_slice_factor(launch.kernel.parameters[position])) stage.per_slice.push_back(position);
    }
    if (!stage.per_slice.empty())
      stage.own_parameters = code_.sizes->program.spare_slots(threads * stage.room_per_thread());
    return stage;
  }

  void emit_sweep(const Node& node) {
    const auto& shape = node.payload_as<SweepShape>();
    Sweep sweep{ref_of(shape.cells), &shape};
    slice_length_ = shape.slice_length;
    bool writes = false;
    bool polls = false;
    for (const Node* launch : node.block().nodes()) {
      sweep.stages.push_back(sweep_stage_of(*launch, shape.threads));
      sweep.iterations += iterations_of(launch->payload_as<Launch>().kernel);
      polls |= polls_for_interrupts(launch->payload_as<Launch>().kernel);
      writes |= commits(*launch);
    }
    slice_length_ = 1;
    const bool is_long =
        !shape.cells.is_constant() ||
        sweep.iterations > KernelWatch::interval / shape.cells.exact() * shape.cells_per_slice;
    if (is_interruptible(writes, polls || is_long)) sweep.stops = Stops::Anywhere;
    emit(OpCode::Sweep, code_.sweeps.size(), restart_flag());
    code_.sweeps.push_back(std::move(sweep));
  }

  void emit_kernel_loop(const Node& node) {
    std::vector<SweepStage> stages;
    for (const Node* launch : node.block().nodes()) stages.push_back(sweep_stage_of(*launch, 1));
    push(node.input(0), false);
    code_.stack_size = std::max<size_t>(code_.stack_size, 1);
    emit(OpCode::KernelLoop, code_.kernel_loops.size(), restart_flag());
    code_.kernel_loops.push_back(std::move(stages));
  }

  void emit_operator(const Node& node) {
    const Operator& op = *node.op;
    OpCode primitive = counts_as_tensor_work(op) ? OpCode::TensorOperator : OpCode::Operator;
    has_set_state_ |=
        op.role == Role::Host || op.role == Role::WritesGenerator ||
        (op.role == Role::Effect && !op.schema.parameters.empty() && op.schema.parameters[0].written);
    if (op.role == Role::Host) primitive = OpCode::HostOperator;
    if (op.role == Role::Warning) primitive = OpCode::Warn;
    if (op.role == Role::ReadsData && primitive == OpCode::Operator) primitive = OpCode::ReadNumber;
    emit(op.role == Role::Composite ? OpCode::Composite : primitive, node.inputs().size(),
         code_.geometries.size());
    for (const Var* output : node.outputs()) {
      if (op.role == Role::Host && output->type->layout) add_geometry(output->layout());
    }
    if (node.outputs().empty()) emit(OpCode::Drop);
    if (node.outputs().size() > 1) emit(OpCode::Unpack, node.outputs().size());
  }

  /// For the nodes that take all their inputs from the stack.
  void emit_action(const Node& node) {
    const size_t inputs = node.inputs().size();
    const size_t outputs = node.outputs().size();
    const auto action = [&](OpCode code, size_t x = 0, size_t y = 0) { emit(code, x, y); };
    switch (node.kind) {
      case NodeKind::Operator: return emit_operator(node);
      case NodeKind::Missing: return action(OpCode::Missing);
      case NodeKind::Uninitialized: return action(OpCode::Constant, add_constant({}));
      case NodeKind::Cast: return;
      case NodeKind::IsInstance: return action(OpCode::IsInstance);
      case NodeKind::Call: return action(OpCode::Call, inputs);
      case NodeKind::CallMethod: return action(OpCode::CallMethod, inputs);
      case NodeKind::CreateObject: return action(OpCode::CreateObject);
      case NodeKind::GetAttr: return action(OpCode::GetAttr, slot_of(node));
      case NodeKind::SetAttr: has_set_state_ = true; return action(OpCode::SetAttr, slot_of(node));
      case NodeKind::TupleConstruct: return action(OpCode::MakeTuple, inputs);
      case NodeKind::ListConstruct: return action(OpCode::MakeList, inputs);
      case NodeKind::DictConstruct: return action(OpCode::MakeDict, inputs);
      case NodeKind::TupleUnpack:
      case NodeKind::ListUnpack: return action(OpCode::Unpack, outputs);
      case NodeKind::TupleIndex: return action(OpCode::TupleIndex);
      case NodeKind::Profile:
      case NodeKind::ProfileValue:
        if (profiling_ == Profiling::On) action(inputs == 0 ? OpCode::CountRun : OpCode::Observe);
        return;
      case NodeKind::Region: return action(OpCode::Region, inputs, outputs);
      case NodeKind::View:
      case NodeKind::Alias:
        return action(OpCode::View, add_geometry(Window::of(node).layout, Window::of(node).offset));
      case NodeKind::Save: return emit_save(node);
      case NodeKind::KeepWrites:
        is_logging_ = false;
        has_committed_ = true;
        return action(OpCode::KeepWrites);
      case NodeKind::Allocate: return action(OpCode::Allocate, add_geometry(node.output()->layout()));
      default: throw_internal(fmt::format("{} must be lowered before it runs", name_of(node.kind)));
    }
  }

  void emit_node(const Node& node) {
    switch (node.kind) {
      case NodeKind::Constant: return;
      case NodeKind::If: return emit_if(node);
      case NodeKind::Loop: return kernels_of_loop(node).empty() ? emit_loop(node) : emit_kernel_loop(node);
      case NodeKind::TypeCheck: return emit_site(OpCode::TypeCheck, node);
      case NodeKind::Guard: return emit_site(OpCode::Guard, node);
      case NodeKind::Launch: return emit_launch(node);
      case NodeKind::Replay: return emit_site(OpCode::Replay, node);
      case NodeKind::Sweep: return emit_sweep(node);
      case NodeKind::NativeLaunch: return emit_site(OpCode::NativeLaunch, node);
      case NodeKind::BindSizes: return emit_binding(node);
      case NodeKind::Size:
        emit(OpCode::Size, code_.sizes->program.slot_of(node.payload_as<SizeValue>().size));
        return store_all(node.outputs());
      case NodeKind::ArenaSlot: return reserve_fixed_place(node);
      case NodeKind::Fallback: emit(OpCode::Fallback); return store_all(node.outputs());
      default:
        push_inputs(node);
        emit_action(node);
        store_all(node.outputs());
    }
  }

  Liveness liveness_;
  Profiling profiling_;
  Bytecode code_;
  const Node* node_ = nullptr;
  int32_t last_label_ = 0;
  bool is_logging_ = false;  // Between an rl::Save and the next rl::KeepWrites.
  bool has_committed_ = false;
  bool has_set_state_ = false;
  Size slice_length_ = 1;
  std::unordered_map<const Var*, int32_t> registers_;
  std::vector<int32_t> free_registers_;
};

}  // namespace

Bytecode compile_bytecode(const Graph& graph, Profiling profiling) {
  return Emitter(graph, profiling).finish();
}

}  // namespace rushlight::core
