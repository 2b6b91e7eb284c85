#include "cpu/kernels/body_emitter.h"

#include <algorithm>
#include <bit>

#include "runtime/kernel/axes.h"

namespace rushlight::core::cpu {
namespace {

/// Small enough that the tables of a fused kernel stay in the first-level cache.
constexpr int64_t table_size = 512;

constexpr int64_t most_interleaved = 4;
/// A short axis is done at once, since a second part would wait out the body's whole latency again.
constexpr int64_t most_in_one_part = 6;
/// Few values are live for most of a body, and spilling at its peak costs less than waiting all along.
constexpr int64_t live_values_per_register = 3;
constexpr int64_t most_interleaved_instructions = 2048;
constexpr int64_t shortest_interleaved_body = 12;

/// Such work has no latency to hide that would be worth a spill.
bool works_lane_by_lane(const Body& body) { return std::ranges::any_of(body.accesses, &Access::is_indexed); }

void fill_table(const Sampler* sampler, void* table, const StreamPosition* start, int64_t first, int64_t step,
                int64_t count) {
  sampler->fill(table, *start, first, step, count);
}

}  // namespace

BodyEmitter::BodyEmitter(const KernelFunction& function, LoopNest::Group group, const Body& body)
    : body_(body),
      function_(function),
      nest_(function.nest),
      group_(group),
      draw_group_(group == LoopNest::inner ? LoopNest::inner_draws : LoopNest::outer_draws),
      is_invariant_(find_invariants(body)),
      is_direct_index_(find_direct_indices(body)),
      spent_operands_(find_spent_operands(body, is_invariant_)),
      homes_(body.instructions.size()) {
  for (const Access& access : body.accesses) walks_.push_back(nest_.add(access, group));
  if (std::ranges::any_of(body.accesses, &Access::is_indexed))
    spill_area_ = function.emitter.stack(IndexedAccess::spill_bytes, function.unit.bytes);
  Vectors vectors(function.emitter, function.unit.lanes(DType::F64));
  std::vector<Lanes> values(homes_.size());
  for (size_t index = 0; index < values.size(); ++index) {
    if (is_direct_index_[index]) continue;
    if (is_invariant_[index]) {
      values[index] = compute(vectors, body.instructions[index], values, std::nullopt, 1);
      continue;
    }
    if (body.instructions[index].op == ScalarOp::Random) {
      add_draw(vectors, body.instructions[index], values);
      continue;
    }
    for (const int operand : body.instructions[index].operands) {
      if (operand == Instruction::absent || !is_invariant_[operand] || homes_[operand]) continue;
      if (body.instructions[operand].op == ScalarOp::Constant || is_direct_index_[operand]) continue;
      homes_[operand] = function.emitter.stack(sizeof(double), sizeof(double));
      vectors.store(*homes_[operand], body.instructions[operand].type, 1, 1, values[operand]);
    }
  }
}

void BodyEmitter::add_draw(Vectors& vectors, const Instruction& instruction,
                           const std::vector<Lanes>& values) {
  Emitter& emitter = function_.emitter;
  const Address position = emitter.stack(sizeof(StreamPosition), alignof(StreamPosition));
  for (size_t slot = 0; slot < 3; ++slot) {
    vectors.store(displaced(position, slot * sizeof(uint64_t)), DType::I64, 1, 1,
                  values[instruction.operands[slot]]);
  }
  const Address table = emitter.stack(table_size * element_size(instruction.type), function_.unit.bytes);
  // Only the loop for which the table was filled moves its pointer, whichever axis that has.
  const Shape strides(body_.accesses[instruction.immediate].strides.size(), 1);
  draws_[&instruction] = {position, nest_.add(table, instruction.type, strides, draw_group_)};
}

void BodyEmitter::fill_tables(std::optional<size_t> axis, const Count& count) {
  Emitter& emitter = function_.emitter;
  for (const auto& [instruction, draw] : draws_) {
    const Size stride = axis ? body_.accesses[instruction->immediate].strides[*axis] : 1;
    emitter.call(
        fill_table,
        {Source::pointer(function_.samplers.at(instruction->type).get()),
         emitter.address_of(nest_.address(draw.table)), emitter.address_of(draw.position),
         emitter.address_of(nest_.address(walks_[instruction->immediate])),
         stride.is_constant() ? Source(stride.exact()) : Source(nest_.place_of(stride)), count.source()});
  }
}

bool BodyEmitter::can_mask(size_t axis) const {
  const std::vector<bool> varies = find_varying(body_, axis);
  return std::ranges::all_of(body_.instructions, [&](const Instruction& instruction) {
    if (!reads_memory(instruction.op) && !writes_memory(instruction.op)) return true;
    const Access& access = body_.accesses[instruction.immediate];
    if (access.is_indexed() && varies[index_operand_of(instruction)]) return false;
    const Size stride = access.strides[axis];
    return stride.is_constant() && Vectors::can_mask(function_.unit, access.dtype, stride.exact()) &&
           (!stride.is(0) || reads_memory(instruction.op));
  });
}

void BodyEmitter::emit_for_sums(LoopNest::Walk sums, DType type, size_t axis, const Count& count) {
  const int lanes = function_.unit.lanes(is_wide(body_) ? DType::F64 : type);
  Vectors vectors(function_.emitter, lanes);
  const auto emit_part = [&](const Count& part) {
    std::vector<Lanes> loaded;
    for (int64_t first = 0; first < part.most; first += lanes)
      loaded.push_back(
          vectors.load(displaced(nest_.address(sums), first * element_size(type)), type, 1, lanes));
    emit(vectors, axis, part, loaded);
  };
  in_parts(axis, count, best_interleaving(divide_up(count.most, lanes)) * lanes, lanes, can_mask(axis),
           LoopNest::outer | LoopNest::tile, emit_part);
}

void BodyEmitter::in_parts(size_t axis, const Count& extent, int64_t part, int lanes, bool masks, int groups,
                           const LoopNest::EmitPart& body) {
  const Shape smaller = masks ? Shape{lanes} : Shape{lanes, 4, 1};
  if (draws_.empty()) return nest_.in_parts(axis, extent, part, groups, body, smaller);
  nest_.in_parts(axis, extent, table_size, groups, [&](const Count& count) {
    fill_tables(axis, count);
    tables_are_filled_ = true;
    nest_.in_parts(axis, count, part, groups | draw_group_, body, smaller);
    tables_are_filled_ = false;
  });
}

void BodyEmitter::prefetch(size_t row_axis, size_t axis, int64_t count) {
  for (const Instruction& instruction : body_.instructions) {
    if (instruction.op != ScalarOp::Load) continue;
    const Access& access = body_.accesses[instruction.immediate];
    if (!access.strides[axis].is(1) || access.strides[row_axis].is(0)) continue;
    for (int64_t bytes = 0; bytes < count * element_size(access.dtype); bytes += cache_line)
      function_.emitter.prefetch(displaced(nest_.address(walks_[instruction.immediate]), bytes));
  }
}

LanePlaces BodyEmitter::places_of(size_t access, std::optional<size_t> axis) const {
  const Size stride = axis ? body_.accesses[access].strides[*axis] : 0;
  const int64_t bytes = element_size(body_.accesses[access].dtype);
  const Address first = nest_.address(walks_[access]);
  if (!axis || nest_.is_displacement(*axis, stride, bytes)) {
    return {[first, step = stride.exact() * bytes](int lane) { return displaced(first, lane * step); },
            stride.exact()};
  }
  return {[this, first, stride, bytes](int lane) { return nest_.stepped(first, stride, lane * bytes); },
          std::nullopt};
}

Lanes BodyEmitter::positions_of(Vectors& vectors, size_t access, std::optional<size_t> axis) const {
  const Address first = nest_.address(walks_[access]);
  const Size stride = axis ? body_.accesses[access].strides[*axis] : 0;
  const Word start = first.baseReg().as<Word>();
  if (stride.is_constant()) return vectors.ramp(start, first.offset(), stride.exact());
  const Word zero = function_.emitter.word(0);
  const Lanes steps = vectors.apply(ScalarOp::Multiply, DType::I64, vectors.ramp(zero, 0, 1),
                                    vectors.load(nest_.place_of(stride), DType::I64, 0, 1));
  return vectors.apply(ScalarOp::Add, DType::I64, vectors.ramp(start, first.offset(), 0), steps);
}

/// Emits an instruction that produces a value.
Lanes BodyEmitter::compute(Vectors& vectors, const Instruction& instruction, const std::vector<Lanes>& values,
                           std::optional<size_t> axis, const Count& count, SharedDistance* distance) const {
  if (instruction.op == ScalarOp::Constant) return vectors.constant(instruction.type, instruction.immediate);
  if (instruction.op == ScalarOp::Index) return positions_of(vectors, instruction.immediate, axis);
  if (has_access(instruction.op)) {
    const Access& access = body_.accesses[instruction.immediate];
    LanePlaces places = places_of(instruction.immediate, axis);
    if (instruction.op == ScalarOp::Load) return places.load(vectors, access.dtype, count);
    if (instruction.op == ScalarOp::Store) {
      places.store(vectors, access.dtype, count, values[instruction.operands[0]]);
      return {};
    }
    const int index = index_operand_of(instruction);
    const auto jump = access.jump.is_constant() ? std::nullopt : std::optional(nest_.place_of(access.jump));
    const bool is_uniform = !axis || !find_varying(body_, *axis)[index];
    SharedDistance own;
    SharedDistance* const shared = !is_uniform ? nullptr : distance != nullptr ? distance : &own;
    Addresses indices = [&](int lane) { return displaced(*spill_area_, lane * int64_t{sizeof(int64_t)}); };
    if (is_direct_index_[index]) {
      indices = places_of(body_.instructions[index].immediate, axis).address_of;
    } else if (shared == nullptr || !*shared) {
      vectors.store(*spill_area_, DType::I64, 1, is_uniform ? 1 : vectors.lanes(), values[index]);
    }
    IndexedAccess elements(function_.emitter, vectors, access, std::move(places), jump, std::move(indices),
                           shared, *spill_area_);
    if (instruction.op == ScalarOp::Gather) return elements.gather(count);
    elements.scatter(values[instruction.operands[0]], count);
    return {};
  }
  const auto operand = [&](size_t slot) {
    return instruction.operands[slot] == Instruction::absent ? Lanes{} : values[instruction.operands[slot]];
  };
  return vectors.apply(instruction.op, instruction.type, body_.operand_type(instruction), operand(0),
                       operand(1), operand(2));
}

int64_t BodyEmitter::best_interleaving(int64_t vectors) const {
  std::vector<bool> is_live(homes_.size());
  int64_t length = 0;
  int64_t live = 0;
  int64_t most_live = 1;
  for (size_t index = is_live.size(); index-- > 0;) {
    if (is_invariant_[index]) continue;
    ++length;
    for (const int operand : body_.instructions[index].operands) {
      if (operand == Instruction::absent || is_invariant_[operand] || is_live[operand]) continue;
      is_live[operand] = true;
      ++live;
    }
    most_live = std::max(most_live, live);
    if (is_live[index]) --live;
  }
  if (length < shortest_interleaved_body || vectors <= 1) return 1;
  const int64_t registers = function_.unit.registers;
  const int64_t room = works_lane_by_lane(body_) ? registers - 2 : live_values_per_register * registers;
  const int64_t fitting =
      std::max<int64_t>(std::min(room / most_live, most_interleaved_instructions / length), 1);
  const int64_t most = std::min(fitting, vectors <= most_in_one_part ? vectors : most_interleaved);
  // A power of two divides the tables of draws.
  return draws_.empty() ? even_share(vectors, most) : static_cast<int64_t>(std::bit_floor<uint64_t>(most));
}

bool BodyEmitter::moves_whole_rows(size_t axis) const {
  const std::vector<bool> varies = find_varying(body_, axis);
  const auto has_one_index = [&](const Instruction& instruction) {
    if (instruction.op != ScalarOp::Gather && instruction.op != ScalarOp::Scatter) return true;
    return body_.accesses[instruction.immediate].strides[axis].is(1) &&
           !varies[index_operand_of(instruction)];
  };
  return works_lane_by_lane(body_) && draws_.empty() &&
         std::ranges::all_of(body_.instructions, has_one_index);
}

void BodyEmitter::emit_instruction(Vectors& vectors, size_t index, std::vector<Lanes>& values,
                                   std::optional<size_t> axis, const Count& count, SharedDistance& distance) {
  const Instruction& instruction = body_.instructions[index];
  if (instruction.op == ScalarOp::Random) {
    values[index] =
        vectors.load(nest_.address(draws_.at(&instruction).table), instruction.type, 1, vectors.lanes());
  } else if (instruction.op == ScalarOp::Check) {
    const Lanes& failing = values[instruction.operands[0]];
    vectors.jump_if_any(vectors.apply(ScalarOp::And, DType::Bool, failing, vectors.first_lanes(count)),
                        function_.failed);
  } else if (const std::optional<size_t> spent = spent_operands_[index]) {
    const auto [a, b, c] = instruction.operands;
    values[index] = vectors.multiply_add_over(*spent, instruction.type, values[a], values[b], values[c]);
  } else {
    values[index] = compute(vectors, instruction, values, axis, count, &distance);
  }
}

std::vector<std::array<Lanes, 2>> BodyEmitter::emit(Vectors& vectors, std::optional<size_t> axis,
                                                    const Count& count, std::span<const Lanes> reduced) {
  if (!tables_are_filled_) fill_tables(axis, count);
  const int64_t lanes = vectors.lanes();
  const size_t ways = (count.most + lanes - 1) / lanes;
  std::vector<std::array<Lanes, 2>> accumulated(ways);
  const std::vector<bool> varies = ways > 1 ? find_varying(body_, *axis) : std::vector<bool>();
  std::vector values(ways, std::vector<Lanes>(homes_.size()));
  for (size_t index = 0; index < homes_.size(); ++index) {
    const Instruction& instruction = body_.instructions[index];
    const auto [a, b, c] = instruction.operands;
    if (is_invariant_[index] || is_direct_index_[index]) continue;
    for (const int operand : {a, b, c}) {
      if (operand == Instruction::absent || !is_invariant_[operand] || is_direct_index_[operand] ||
          instruction.op == ScalarOp::Random)
        continue;
      const Instruction& source = body_.instructions[operand];
      Lanes shared = homes_[operand] ? vectors.load(*homes_[operand], source.type, 0, 1)
                                     : vectors.constant(source.type, source.immediate);
      // An addend that is not overwritten has to be copied anyway, and may as well come from memory.
      const bool is_copied = instruction.op == ScalarOp::Fma && operand == c && !spent_operands_[index];
      if (ways > 1 && shared.isMem() && !is_copied) shared = vectors.variable(source.type, shared);
      for (std::vector<Lanes>& of_way : values) of_way[operand] = shared;
    }
    // Floats are not shared, since a multiply-add may overwrite its operand.
    const bool is_shared = ways > 1 && !varies[index] && !is_floating(instruction.type) &&
                           instruction.op != ScalarOp::Random &&
                           (instruction.op == ScalarOp::Check || !has_effect(instruction.op));
    SharedDistance distance;
    for (size_t way = 0; way < ways; ++way) {
      const int64_t first = static_cast<int64_t>(way) * lanes;
      if (way > 0 && is_shared) {
        values[way][index] = values[0][index];
      } else if (instruction.op == ScalarOp::Reduced) {
        values[way][index] = reduced[way];
      } else if (instruction.op == ScalarOp::Accumulate) {
        accumulated[way] = {values[way][a], b == Instruction::absent ? Lanes{} : values[way][b]};
      } else {
        const auto emit_here = [&] {
          emit_instruction(vectors, index, values[way], axis,
                           count.actual ? count : Count(std::min(lanes, count.most - first)), distance);
        };
        way == 0 ? emit_here() : nest_.ahead(*axis, first, group_ | draw_group_, emit_here);
      }
    }
  }
  return accumulated;
}

}  // namespace rushlight::core::cpu
