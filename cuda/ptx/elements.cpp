#include "cuda/ptx/elements.h"

#include <algorithm>

#include "cuda/ptx/scalar.h"

namespace rushlight::core::cuda::ptx {
namespace {

constexpr int64_t widest_access = 16;
/// The instruction that adds float32 takes subnormal numbers for zero. From 2^-100 on, an addend absorbs any
/// such number, and its sums are zero or normal. These are its bits.
constexpr uint32_t least_native_addend = (127 - 100) << 23;

std::string guard(const Reg& predicate) { return predicate.empty() ? "" : "@" + predicate + " "; }

/// "u8", "s16", "u32": a narrow signed integer is widened by the load itself.
std::string memory_type(DType dtype) {
  return fmt::format("{}{}", dtype == DType::I8 || dtype == DType::I16 ? 's' : 'u', 8 * element_size(dtype));
}

}  // namespace

Elements::Elements(Writer& out, const Access& access, const Bindings& buffers, const Sizes& extents)
    : out_(out), access_(access) {
  Number span = 1;
  const auto add_stride = [&](Number stride, Size extent) {
    strides_.push_back(out.size(stride));
    span = span + larger(stride, stride * -1) * (out.number(extent) - 1);
  };
  for (size_t axis = 0; axis < access.strides.size(); ++axis)
    add_stride(out.number(access.strides[axis]), extents[axis]);
  if (!access.jump.is(0)) add_stride(out.number(access.jump), access.limit);
  out.reach(span);
  if (access.buffer == Access::no_buffer) {
    base_ = out.word({out.number(access.offset)});
    return;
  }
  const Binding& buffer = buffers[access.buffer];
  is_by_value_ = buffer.is_number;
  const Number offset = is_by_value_ ? 0 : out.number(access.offset) * element_size(access.dtype);
  if (buffer.shared.empty()) {
    base_ = out.word({buffer.address.value + offset, buffer.address.step});
  } else {
    base_ = out.typed(DType::I64, "add", {buffer.shared, out.word({offset})});
    space_ = "shared";
  }
  if (!buffer.shift.empty()) base_ = out.typed(DType::I64, "add", {base_, buffer.shift});
}

Elements::Elements(Writer& out, DType dtype, Number address)
    : out_(out), access_{.dtype = dtype, .strides = {}}, base_(out.word({address})) {}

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
  return address(out_.index("mad.lo", {out_.narrowed(index), strides_.back(), distance(position)}));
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

Reg Elements::load_bits_at(const Reg& address, const Reg& only_if) const {
  Reg raw = only_if.empty() ? out_.fresh(raw_type()) : out_.variable(raw_type(), "0");
  out_.line("{}ld.{}.{} {}, [{}]", guard(only_if), space_, memory_type(access_.dtype), raw, address);
  return raw;
}

Reg Elements::load_at(const Reg& address, const Reg& only_if) const {
  return decode(load_bits_at(address, only_if));
}

void Elements::store_at(const Reg& address, const Reg& value, const Reg& only_if) const {
  out_.line("{}st.{}.{} [{}], {}", guard(only_if), space_, memory_type(access_.dtype), address,
            encode(value));
}

void Elements::combine_at(const Reg& address, const Reg& value, const Reg& only_if) const {
  const DType type = access_.dtype;
  const Reduction how = access_.combination;
  const auto natively = [&](const Reg& condition) {
    const bool adds = how == Reduction::Sum;
    out_.line("{}red.global.{}.{} [{}], {}", guard(condition),
              adds                    ? "add"
              : how == Reduction::Max ? "max"
                                      : "min",
              adds && type == DType::I64 ? "u64" : suffix(type), address, value);
  };
  if (how == Reduction::Sum ? type != DType::F32 : how != Reduction::Product && !is_floating(type))
    return natively(only_if);
  Reg is_left = only_if;
  if (how == Reduction::Sum) {
    const Reg is_tiny =
        out_.compare("lt", DType::I32, out_.make(DType::I32, "and.b32", {value, "0x7fffffff"}),
                     literal(least_native_addend));
    natively(out_.both(out_.make(DType::Bool, "not.pred", {is_tiny}), only_if));
    is_left = out_.both(is_tiny, only_if);
  }
  if (is_left.empty()) return swap_in(address, value);
  out_.when(is_left, [&] { swap_in(address, value); });
}

/// By compare-and-swap. A value that changes nothing, as zero does in a sum, costs only a load.
void Elements::swap_in(const Reg& address, const Reg& value) const {
  const DType type = access_.dtype;
  const Reg found = out_.variable(type, load_at(address));
  const std::string again = out_.new_label();
  out_.bind(again);
  const Reg expected = out_.variable(type, found);
  const Reg combined = emit_combination(out_, access_.combination, type, expected, value);
  out_.line("@{} atom.global.cas.{} {}, [{}], {}, {}", out_.compare("ne", raw_type(), combined, expected),
            bits(type), found, address, expected, combined);
  out_.line("@{} bra {}", out_.compare("ne", raw_type(), found, expected), again);
}

/// Predicates rather than branches, so that the assembler can start all of a body's loads together.
void Elements::move_dense(const Lanes& lanes, const std::vector<Reg>& raw, bool stores) const {
  const int64_t size = element_size(access_.dtype);
  const int64_t together = std::min(vector_lanes, widest_access / size);
  const Reg first = address(distance(lanes.positions[0]));
  const Reg misalignment = out_.make(DType::I64, "and.b64", {first, std::to_string(together * size - 1)});
  const Reg at_once = out_.both(out_.compare("eq", DType::I64, misalignment, "0"), lanes.in_use.back());
  const Reg singly = out_.make(DType::Bool, "not.pred", {at_once});
  const auto move = [&](const Reg& only_if, std::string_view vector, const std::string& registers,
                        int64_t lane) {
    const std::string place = fmt::format("[{}+{}]", first, lane * size);
    out_.line("{}{}.{}{}.{} {}, {}", guard(only_if), stores ? "st" : "ld", space_, vector,
              memory_type(access_.dtype), stores ? place : registers, stores ? registers : place);
  };
  for (int64_t lane = 0; lane < vector_lanes; lane += together) {
    std::string list = raw[lane];
    for (int64_t next = 1; next < together; ++next) list += ", " + raw[lane + next];
    move(at_once, together == 4 ? ".v4" : ".v2", "{" + list + "}", lane);
  }
  for (int64_t lane = 0; lane < vector_lanes; ++lane)
    move(out_.both(singly, lanes.in_use[lane]), "", raw[lane], lane);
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
