// In a graph with varying sizes, every number that varies is a constant times a product of variables. Each
// variable has a prime that divides no other number of the graph, and layouts hold the products of those
// primes. So the passes go on working with plain integers: two of these stand-ins are equal, or one divides
// the other, only if that is so for all sizes. Their sums and their order mean nothing.
#pragma once

#include <map>

#include "runtime/facts/size_program.h"
#include "runtime/ir/graph.h"

namespace rushlight::core {

struct Monomial {
  int64_t coefficient = 1;
  std::vector<size_t> variables{};  ///< In order. One may repeat.

  friend auto operator<=>(const Monomial&, const Monomial&) = default;
};

/// The payload of rl::BindSizes.
class SizeVariables final : public Payload {
 public:
  /// Of a graph that is still one block. Null if its sizes are fixed.
  static Node* node_in(const Graph& graph);
  static SizeVariables* of(const Graph& graph);

  /// `usual` is a value that it takes.
  size_t add_variable(int slot, int64_t usual);
  /// Once all are added. None of the primes will divide one of the constants.
  void choose_primes(std::span<const int64_t> constants);
  std::span<const int64_t> primes() const { return primes_; }

  int64_t stand_in_for(const Monomial& monomial) const;
  Monomial meaning_of(int64_t stand_in) const;
  bool varies(int64_t stand_in) const { return !meaning_of(stand_in).variables.empty(); }
  bool varies(const Layout& layout) const;
  /// Has the program compute it, unless it does already.
  int slot_of(const Monomial& monomial);

  std::string summary() const override;

  SizeProgram program;

 private:
  std::vector<int64_t> primes_;  // The usual values, until the primes are chosen.
  std::map<Monomial, int> slots_;
};

}  // namespace rushlight::core
