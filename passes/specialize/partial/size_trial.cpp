#include "passes/specialize/partial/size_trial.h"

#include <algorithm>
#include <numeric>

#include "passes/specialize/partial/residual.h"
#include "runtime/support/primes.h"

namespace rushlight::core::partial {
namespace {

/// Operators treat smaller sizes specially, so those get versions of their own.
constexpr int64_t least_varying_size = 2;
constexpr int64_t most_varying_size = int64_t{1} << 32;
constexpr size_t most_events = 400'000;

bool can_vary(int64_t size) { return size >= least_varying_size && size <= most_varying_size; }

}  // namespace

std::array<int64_t, 2> SizeTrial::unused_primes_near(int64_t real) {
  constexpr int64_t least = 11;  // Smaller ones are often fixed sizes too.
  std::array<int64_t, 2> primes{};
  size_t count = 0;
  const auto offer = [&](int64_t number) {
    if (is_prime(number) && used_primes_.insert(number).second) primes.at(count++) = number;
  };
  for (int64_t number = real; number >= least && count < primes.size(); --number) offer(number);
  for (int64_t number = std::max(real, least); count < primes.size(); ++number) offer(number);
  return primes;
}

int64_t SizeTrial::value_for(int64_t real) {
  const auto [known, is_new] = values_.try_emplace(real, real);
  int64_t& value = known->second;
  if (!is_new) return value;
  switch (way_) {
    case Way::Primes: return value = unused_primes_near(real).at(number_);
    case Way::ScaledApart: return value *= 2 * std::ssize(values_) + number_;
    case Way::SlightlyLower: return value += real > 3 ? -1 - number_ : 1 + number_;
    case Way::Higher: return value += number_ == 0 ? 48 : 96;
    default: return value *= 2 + number_;
  }
}

/// A stride that spans a whole inner dimension in `real` does so in the trial's layout too.
Layout SizeTrial::layout_for(const Layout& real, const std::vector<bool>& has_changed) {
  const size_t rank = real.sizes.size();
  Layout layout = real;
  for (size_t dim = 0; dim < rank; ++dim) {
    if (has_changed[dim] && can_vary(real.sizes[dim])) layout.sizes[dim] = value_for(real.sizes[dim]);
  }
  std::vector<size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t dim) { return real.strides[dim]; });
  for (const size_t dim : order) {
    const int64_t stride = real.strides[dim];
    const auto inner = std::ranges::find_if(order, [&](size_t other) {
      return real.sizes[other] > 1 && real.strides[other] > 0 &&
             real.strides[other] * real.sizes[other] == stride;
    });
    if (!has_changed[rank + dim]) continue;
    if (inner != order.end()) {
      if (__builtin_mul_overflow(layout.strides[*inner], layout.sizes[*inner], &layout.strides[dim]))
        return real;
    } else if (can_vary(stride)) {
      layout.strides[dim] = value_for(stride);
    }
  }
  return layout;
}

void SizeTrial::note(const Value& real, const SizeHistory& history) {
  int64_t position = 0;
  const auto next_has_changed = [&] { return std::ranges::binary_search(history.changed, position++); };
  for (const Value* leaf : sized_leaves_of(real)) {
    if (!leaf->is_tensor()) {
      if (next_has_changed()) varying_ints_.insert(leaf->integer());
      continue;
    }
    const Tensor& tensor = leaf->tensor();
    std::vector<bool> has_changed;
    while (std::ssize(has_changed) < 2 * tensor.rank()) has_changed.push_back(next_has_changed());
    Layout layout = layout_for(tensor.layout(), has_changed);
    if (std::ranges::count(has_changed, true) > 0) layouts_.try_emplace(&tensor, std::move(layout));
  }
}

Layout SizeTrial::read_layout(Tensor& real, Var* var) {
  if (!varies(real)) return real.layout();
  const Layout& layout = layouts_.at(&real);
  add({.kind = Event::Kind::Source,
       .at = at,
       .result = Pattern::of(layout),
       .var = var,
       .real = TensorRef(&real)});
  return layout;
}

std::optional<int64_t> SizeTrial::read_int(int64_t real, Var* var) {
  // Other ints are better left unknown, since few are ever needed as sizes.
  if (!varying_ints_.contains(real) || !(values_.contains(real) || (takes_all_ints_ && can_vary(real))))
    return std::nullopt;
  add({.kind = Event::Kind::Source,
       .at = at,
       .result = Pattern::of(value_for(real), false),
       .var = var,
       .real = real});
  return value_for(real);
}

std::vector<Pattern> SizeTrial::patterns_of(const Operator& op, std::span<const Value> arguments) const {
  std::vector<Pattern> patterns;
  for (const Value& argument : arguments) {
    const size_t index = patterns.size();
    const Type* type = index < op.schema.parameters.size() ? op.schema.parameters[index].type.get() : nullptr;
    const bool is_generic = type != nullptr && type->is(TypeKind::Variable) && type->name != "k";
    // Where a parameter accepts any value, the operator can use only a tensor's identity, not its layout.
    const bool is_looked_at =
        op.role == Role::Container
            ? !is_generic && !argument.is(Value::Tag::List) && !argument.is(Value::Tag::Dict)
            : !(op.role == Role::Pure && is_generic && argument.is_tensor());
    patterns.push_back(is_looked_at ? Pattern::of(argument, op.role == Role::View) : Pattern{});
  }
  return patterns;
}

void SizeTrial::record_call(const Operator& op, std::vector<Pattern> arguments, const Value& result) {
  const bool edits = std::ranges::any_of(op.schema.parameters, &Parameter::written);
  if (op.role == Role::Container || (op.role == Role::Pure && edits))
    return add({Event::Kind::Choice, at, &op, std::move(arguments)});
  add({Event::Kind::Call, at, &op, std::move(arguments), Pattern::of(result, op.role == Role::View)});
}

void SizeTrial::record_shape_rule(const Operator& op, std::span<const Value> arguments,
                                  const Layouts& layouts) {
  Pattern result{Pattern::Kind::Items, Value::Tag::Tuple};
  for (const Layout& layout : layouts) result.items.push_back(Pattern::of(layout));
  add({Event::Kind::ShapeRule, at, &op, patterns_of(op, arguments), std::move(result)});
}

void SizeTrial::record_choice(const Value& value) {
  add({Event::Kind::Choice, at, nullptr, {Pattern::of(value, false)}});
}

void SizeTrial::add(Event event) {
  if (events_.size() == most_events) throw Barrier{"the graph is too long for its sizes to vary"};
  events_.push_back(std::move(event));
}

}  // namespace rushlight::core::partial
