#include "cuda/ptx/elements.h"

#include <algorithm>

#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {
namespace {

constexpr int64_t widest_access = 16;

std::string guard(const Reg& predicate) { return predicate.empty() ? "" : "@" + predicate + " "; }

Reg both(Writer& out, const Reg& a, const Reg& b) {
  return b.empty() ? a : out.make(DType::Bool, "and.pred", {a, b});
}

/// "u8", "s16", "u32": a narrow signed integer is widened by the load itself.
std::string memory_type(DType dtype) {
  return fmt::format("{}{}", dtype == DType::I8 || dtype == DType::I16 ? 's' : 'u', 8 * element_size(dtype));
}

}  // namespace

Elements::Elements(Writer& out, const Access& access)
    : out_(out),
      access_(access),
      is_by_value_(std::ranges::count(out.options().by_value, access.buffer) > 0) {
  for (const int64_t stride : exact(access.strides))
    strides_.push_back(stride == 0 || stride == 1 ? std::to_string(stride) : out.size(stride));
  if (access.buffer == Access::no_buffer) {
    const auto offset = static_cast<uint64_t>(access.offset.exact());
    base_ = out.options().sizes_vary ? out.parameter({Parameter::Kind::Size, offset})
                                     : out.constant(DType::I64, offset);
    return;
  }
  base_ = out.parameter({Parameter::Kind::Buffer, static_cast<uint64_t>(access.buffer)});
  if (is_by_value_) return;
  if (!out.options().sizes_vary) {
    const Reg is_indirect = out.compare("lt", DType::I64, base_, "0");
    const Reg slot = out.typed(DType::I64, "neg", {base_});
    base_ = out.variable(DType::I64, base_);
    out.line("@{} ld.global.u64 {}, [{}]", is_indirect, base_, slot);
  }
  if (!access.offset.is(0))
    base_ = out.typed(DType::I64, "add",
                      {base_, std::to_string(access.offset.exact() * element_size(access.dtype))});
  if (!access.jump.is(0)) strides_.push_back(out.size(access.jump.exact()));
}

Reg Elements::distance(const Position& position) const {
  Reg sum = out_.constant(out_.index_type(), 0);
  for (size_t axis = 0; axis < access_.strides.size(); ++axis) {
    if (!access_.strides[axis].is(0) && !position[axis].empty())
      sum = out_.index("mad.lo", {position[axis], strides_[axis], sum});
  }
  return sum;
}

Reg Elements::number(const Position& position) const {
  return out_.typed(DType::I64, "add", {out_.widened(distance(position)), base_});
}

Reg Elements::address(const Reg& distance) const {
  return out_.make(DType::I64, out_.index_type() == DType::I32 ? "mad.wide.s32" : "mad.lo.s64",
                   {distance, std::to_string(element_size(access_.dtype)), base_});
}

Reg Elements::address(const Position& position, const Reg& index) const {
  if (access_.jump.is(0)) return address(distance(position));
  const Reg steps = out_.index_type() == DType::I64 ? index : out_.make(DType::I32, "cvt.u32.u64", {index});
  return address(out_.index("mad.lo", {steps, strides_.back(), distance(position)}));
}

Reg Elements::decode(const Reg& raw) const {
  switch (access_.dtype) {
    case DType::Bool: return out_.compare("ne", DType::I32, raw, "0");
    case DType::F16:
      return out_.make(DType::F32, "cvt.f32.f16", {out_.make(DType::F16, "cvt.u16.u32", {raw})});
    case DType::BF16: return out_.make(DType::F32, "shl.b32", {raw, "16"});
    default: return raw;
  }
}

Reg Elements::encode(const Reg& value) const {
  switch (access_.dtype) {
    case DType::Bool: return out_.select(DType::I32, value, "1", "0");
    case DType::F16:
      return out_.make(DType::I32, "cvt.u32.u16", {out_.make(DType::F16, "cvt.rn.f16.f32", {value})});
    case DType::BF16: return out_.make(DType::I32, "shr.u32", {value, "16"});
    default: return value;
  }
}

Reg Elements::load_at(const Reg& address, const Reg& only_if) const {
  const Reg raw = only_if.empty() ? out_.fresh(raw_type()) : out_.variable(raw_type(), "0");
  out_.line("{}ld.global.{} {}, [{}]", guard(only_if), memory_type(access_.dtype), raw, address);
  return decode(raw);
}

void Elements::store_at(const Reg& address, const Reg& value, const Reg& only_if) const {
  out_.line("{}st.global.{} [{}], {}", guard(only_if), memory_type(access_.dtype), address, encode(value));
}

/// By compare-and-swap, because the instruction that adds floats flushes subnormal ones.
void Elements::combine_at(const Reg& address, const Reg& value, const Reg& only_if) const {
  const DType type = access_.dtype;
  const std::string again = out_.new_label();
  const std::string done = out_.new_label();
  if (!only_if.empty()) out_.line("@!{} bra {}", only_if, done);
  const Reg found = out_.variable(type, load_at(address));
  out_.bind(again);
  const Reg expected = out_.variable(type, found);
  out_.line("atom.global.cas.{} {}, [{}], {}, {}", bits(type), found, address, expected,
            emit_combination(out_, access_.combination, type, expected, value));
  out_.line("@{} bra {}", out_.compare("ne", raw_type(), found, expected), again);
  out_.bind(done);
}

/// Predicates rather than branches, so that the assembler can start all of a body's loads together.
void Elements::move_dense(const Lanes& lanes, const std::vector<Reg>& raw, bool stores) const {
  const int64_t size = element_size(access_.dtype);
  const int64_t together = std::min(vector_lanes, widest_access / size);
  const Reg first = address(distance(lanes.positions[0]));
  const Reg misalignment = out_.make(DType::I64, "and.b64", {first, std::to_string(together * size - 1)});
  const Reg at_once = both(out_, out_.compare("eq", DType::I64, misalignment, "0"), lanes.in_use.back());
  const Reg singly = out_.make(DType::Bool, "not.pred", {at_once});
  const auto move = [&](const Reg& only_if, std::string_view vector, const std::string& registers,
                        int64_t lane) {
    const std::string place = fmt::format("[{}+{}]", first, lane * size);
    out_.line("{}{}.global{}.{} {}, {}", guard(only_if), stores ? "st" : "ld", vector,
              memory_type(access_.dtype), stores ? place : registers, stores ? registers : place);
  };
  for (int64_t lane = 0; lane < vector_lanes; lane += together) {
    std::string list = raw[lane];
    for (int64_t next = 1; next < together; ++next) list += ", " + raw[lane + next];
    move(at_once, together == 4 ? ".v4" : ".v2", "{" + list + "}", lane);
  }
  for (int64_t lane = 0; lane < vector_lanes; ++lane)
    move(both(out_, singly, lanes.in_use[lane]), "", raw[lane], lane);
}

std::vector<Reg> Elements::load(const Lanes& lanes) const {
  const size_t count = lanes.positions.size();
  if (is_by_value_)
    return std::vector(count,
                       access_.dtype == DType::Bool ? out_.compare("ne", DType::I64, base_, "0") : base_);
  std::vector<Reg> values;
  if (is_dense(lanes)) {
    while (values.size() < count) values.push_back(out_.variable(raw_type(), "0"));
    move_dense(lanes, values, false);
    for (Reg& value : values) value = decode(value);
    return values;
  }
  const bool is_shared = lanes.axis && access_.strides[*lanes.axis].is(0);
  for (const Position& position : lanes.positions)
    values.push_back(is_shared && !values.empty() ? values[0] : load_at(address(distance(position))));
  return values;
}

void Elements::store(const Lanes& lanes, const std::vector<Reg>& values) const {
  if (is_dense(lanes)) {
    std::vector<Reg> raw;
    for (const Reg& value : values) raw.push_back(encode(value));
    return move_dense(lanes, raw, true);
  }
  for (size_t lane = 0; lane < values.size(); ++lane)
    store_at(address(distance(lanes.positions[lane])), values[lane], lanes.in_use[lane]);
}

}  // namespace rushlight::core::cuda::ptx
