#include "runtime/facts/size_variables.h"

#include <algorithm>

#include "runtime/support/primes.h"

namespace rushlight::core {

Node* SizeVariables::node_in(const Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->is(NodeKind::BindSizes)) return node;
  }
  return nullptr;
}

SizeVariables* SizeVariables::of(const Graph& graph) {
  const Node* node = node_in(graph);
  return node != nullptr ? &node->payload_as<SizeVariables>() : nullptr;
}

size_t SizeVariables::add_variable(int slot, int64_t usual) {
  slots_[{1, {primes_.size()}}] = slot;
  primes_.push_back(usual);
  return primes_.size() - 1;
}

void SizeVariables::choose_primes(std::span<const int64_t> constants) {
  // Above every vector's and tile's width, so that nothing takes it for a short axis.
  constexpr int64_t least = 37;
  constexpr int64_t most = int64_t{1} << 24;
  for (auto prime = primes_.begin(); prime != primes_.end(); ++prime) {
    const auto is_multiple = [&](int64_t number) { return number != 0 && number % *prime == 0; };
    *prime = std::clamp(*prime, least, most);
    while (!is_prime(*prime) || std::ranges::any_of(constants, is_multiple) ||
           std::any_of(primes_.begin(), prime, is_multiple))
      ++*prime;
  }
}

int64_t SizeVariables::stand_in_for(const Monomial& monomial) const {
  int64_t product = monomial.coefficient;
  for (const size_t variable : monomial.variables) {
    if (__builtin_mul_overflow(product, primes_[variable], &product)) fail("too many sizes vary");
  }
  return product;
}

Monomial SizeVariables::meaning_of(int64_t stand_in) const {
  Monomial monomial{stand_in};
  for (size_t variable = 0; variable < primes_.size() && stand_in != 0; ++variable) {
    for (; monomial.coefficient % primes_[variable] == 0; monomial.coefficient /= primes_[variable])
      monomial.variables.push_back(variable);
  }
  return monomial;
}

bool SizeVariables::varies(const Layout& layout) const {
  const auto is_varying = [this](int64_t number) { return varies(number); };
  return std::ranges::any_of(layout.sizes, is_varying) || std::ranges::any_of(layout.strides, is_varying);
}

int SizeVariables::slot_of(const Monomial& monomial) {
  if (const auto known = slots_.find(monomial); known != slots_.end()) return known->second;
  std::vector<size_t> rest = monomial.variables;
  int last = SizeProgram::one;
  if (!rest.empty()) {
    last = slots_.at({1, {rest.back()}});
    rest.pop_back();
  }
  const int others = rest.empty() ? SizeProgram::one : slot_of({1, std::move(rest)});
  return slots_[monomial] = program.multiply_add(others, last, monomial.coefficient, SizeProgram::zero);
}

std::string SizeVariables::summary() const {
  return fmt::format("stand_ins={}, checks={}", to_string(Shape(primes_.begin(), primes_.end())),
                     program.call_count());
}

}  // namespace rushlight::core
