#include "runtime/facts/size_program.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "runtime/ir/nesting.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

using Kind = Pattern::Kind;
using Tag = Value::Tag;

bool has_one_element(const Tensor& tensor) {
  return !tensor.is_meta() && tensor.numel() == 1 && element_size(tensor.dtype()) <= int64_t{sizeof(int64_t)};
}

int64_t bits_of_element(const Tensor& tensor) {
  int64_t bits = 0;
  std::memcpy(&bits, tensor.data(), element_size(tensor.dtype()));
  return bits;
}

/// Moves numbers between values and the size table.
class Matcher {
 public:
  explicit Matcher(int64_t* table) : table_(table) {}

  bool has_changed_table() const { return has_changed_; }

  bool match(const Pattern& pattern, const Value& value) {
    if (pattern.kind == Kind::Opaque || !value.is(pattern.tag)) return false;
    const std::span<const Term> terms = pattern.terms;
    switch (pattern.kind) {
      case Kind::Number: return match(terms[0], static_cast<int64_t>(bits_of_number(value)));
      case Kind::Tensor:
        return value.is_tensor() && match(pattern.dtype, terms, value.tensor().layout()) &&
               (terms.size() % 2 == 0 || match(terms.back(), value.tensor().offset()));
      case Kind::Element:
        return value.is_tensor() && match(pattern.dtype, terms.subspan(1), value.tensor().layout()) &&
               has_one_element(value.tensor()) && match(terms[0], bits_of_element(value.tensor()));
      case Kind::Items:
        return std::ranges::equal(
            pattern.items, children_of(value),
            [&](const Pattern& item, const Value& child) { return match(item, child); });
      default: return identical(pattern.fixed, value);
    }
  }

  bool match(DType dtype, std::span<const Term> terms, const Layout& layout) {
    const size_t rank = terms.size() / 2;
    if (layout.dtype != dtype || layout.sizes.size() != rank) return false;
    for (size_t dim = 0; dim < rank; ++dim) {
      if (!match(terms[dim], layout.sizes[dim]) || !match(terms[rank + dim], layout.strides[dim]))
        return false;
    }
    return true;
  }

  Value make(const Pattern& pattern) {
    const std::span<const Term> terms = pattern.terms;
    switch (pattern.kind) {
      case Kind::Number: return number_from_bits(pattern.tag, value_of(terms[0]));
      case Kind::Tensor:
        if (!nowhere_) nowhere_ = Storage::meta(INT64_MAX);
        return TensorRef::make(nowhere_, make(pattern.dtype, terms),
                               terms.size() % 2 == 0 ? 0 : value_of(terms.back()));
      case Kind::Element: {
        const TensorRef tensor = Tensor::empty(make(pattern.dtype, terms.subspan(1)));
        const int64_t bits = value_of(terms[0]);
        std::memcpy(tensor->edit(), &bits, element_size(pattern.dtype));
        return tensor;
      }
      case Kind::Items:
        return pattern.tag == Tag::List ? make_list(make(pattern.items))
                                        : make_tuple_value(make(pattern.items));
      default: return pattern.fixed;
    }
  }

  Values make(const std::vector<Pattern>& patterns) {
    Values values;
    for (const Pattern& pattern : patterns) values.push_back(make(pattern));
    return values;
  }

 private:
  int64_t value_of(const Term& term) const {
    return term.slot == Term::no_slot ? term.constant : table_[term.slot];
  }

  bool match(const Term& term, int64_t number) {
    if (term.slot == Term::no_slot) return number == term.constant;
    has_changed_ |= std::exchange(table_[term.slot], number) != number;
    return true;
  }

  Layout make(DType dtype, std::span<const Term> terms) const {
    Layout layout{dtype, {}, {}};
    for (size_t dim = 0, rank = terms.size() / 2; dim < rank; ++dim) {
      layout.sizes.push_back(value_of(terms[dim]));
      layout.strides.push_back(value_of(terms[rank + dim]));
    }
    return layout;
  }

  int64_t* table_;
  Ref<Storage> nowhere_;
  bool has_changed_ = false;
};

}  // namespace

Value number_from_bits(Tag tag, int64_t bits) {
  if (tag == Tag::Float) return std::bit_cast<double>(bits);
  return tag == Tag::Bool ? Value(bits != 0) : Value(bits);
}

Pattern Pattern::of(const Layout& layout) {
  Pattern pattern{Kind::Tensor, Tag::Tensor, layout.dtype};
  pattern.terms.reserve(2 * layout.sizes.size() + 1);
  for (const Shape* numbers : {&layout.sizes, &layout.strides}) {
    for (const int64_t number : *numbers) pattern.terms.push_back({number});
  }
  return pattern;
}

Pattern Pattern::of(const Value& value, bool with_offsets) {
  if (value.is_number())
    return {
        .kind = Kind::Number, .tag = value.tag(), .terms = {{static_cast<int64_t>(bits_of_number(value))}}};
  if (value.is_tensor() && (value.tensor().is_meta() || has_one_element(value.tensor()))) {
    const Tensor& tensor = value.tensor();
    Pattern pattern = of(tensor.layout());
    if (tensor.is_meta() && with_offsets) pattern.terms.push_back({tensor.offset()});
    if (tensor.is_meta()) return pattern;
    pattern.kind = Kind::Element;
    pattern.terms.insert(pattern.terms.begin(), {bits_of_element(tensor)});
    return pattern;
  }
  if (value.is(Tag::Object) || value.is(Tag::Unknown)) return {Kind::Opaque, value.tag()};
  if (!value.is(Tag::List) && !value.is(Tag::Tuple) && !value.is(Tag::Dict))
    return {.tag = value.tag(), .fixed = value};
  const Nesting nesting;
  const bool is_plain = value.is(Tag::List) || (value.is(Tag::Tuple) && !value.tuple().type());
  Pattern pattern{is_plain ? Kind::Items : Kind::Opaque, value.tag()};
  for (const Value& item : children_of(value)) pattern.items.push_back(of(item, with_offsets));
  return pattern;
}

SizeProgram::SizeProgram() {
  static std::atomic<uint64_t> last{0};
  identity_ = ++last;
}

void SizeProgram::add_call(Call call) {
  steps_.push_back({.kind = Step::Kind::Call, .a = static_cast<int>(calls_.size())});
  calls_.push_back(std::move(call));
}

int SizeProgram::multiply_add(int a, int b, int64_t factor, int c) {
  return steps_.emplace_back(Step{Step::Kind::MultiplyAdd, new_slot(), a, b, c, factor}).result;
}

int SizeProgram::round_up(int a, int64_t multiple) {
  return steps_
      .emplace_back(Step{.kind = Step::Kind::RoundUp, .result = new_slot(), .a = a, .constant = multiple})
      .result;
}

void SizeProgram::require_within(int a, int64_t least, int64_t most) {
  steps_.push_back({.kind = Step::Kind::Within, .a = a, .constant = least, .most = most});
}

bool SizeProgram::run(const Call& call, Context& context) const try {
  Matcher matcher(context.sizes.numbers.data());
  const Values arguments = matcher.make(call.arguments);
  const Args args{*call.op, span_of(arguments), context};
  if (!call.is_shape_rule) return matcher.match(call.result, call.op->run(args));
  return std::ranges::equal(call.result.items, result_layouts(args),
                            [&](const Pattern& item, const Layout& layout) {
                              return matcher.match(item.dtype, item.terms, layout);
                            });
} catch (const Error&) {
  return false;  // The interpreter raises it again, in the right state.
}

bool SizeProgram::run(const Step& step, Context& context) const {
  if (step.kind == Step::Kind::Call) return run(calls_[step.a], context);
  int64_t* table = context.sizes.numbers.data();
  const int64_t a = table[step.a];
  int64_t& result = table[step.result];
  switch (step.kind) {
    case Step::Kind::Equal: return a == table[step.b];
    case Step::Kind::Within: return step.constant <= a && a <= step.most;
    case Step::Kind::RoundUp:
      return !__builtin_add_overflow(a, (step.constant - a % step.constant) % step.constant, &result);
    default:
      return !__builtin_mul_overflow(a, table[step.b], &result) &&
             !__builtin_mul_overflow(result, step.constant, &result) &&
             !__builtin_add_overflow(result, table[step.c], &result);
  }
}

std::string_view SizeProgram::run(std::span<const Value* const> sources, Context& context) const {
  SizeTable& table = context.sizes;
  const bool was_ours = std::exchange(table.program, 0) == identity_;
  if (std::ssize(table.numbers) < slot_count_) table.numbers.resize(slot_count_);
  table.numbers[one] = 1;
  Matcher matcher(table.numbers.data());
  for (size_t index = 0; index < sources_.size(); ++index) {
    if (!matcher.match(sources_[index], *sources[index])) return "the sizes that have not varied";
  }
  if (!was_ours || matcher.has_changed_table()) {
    for (const Step& step : steps_) {
      if (run(step, context)) continue;
      if (step.kind == Step::Kind::Call) return calls_[step.a].op->schema.name;
      return step.kind == Step::Kind::Equal ? "the relations between sizes" : "the range of a size";
    }
  }
  table.program = identity_;
  return {};
}

}  // namespace rushlight::core
