#pragma once

#include <utility>

#include "tests/cuda/stand_in/ptx/liveness.h"
#include "tests/cuda/stand_in/ptx/scope.h"

namespace stand_in::ptx {

enum class Role { Source, Destination };

/// Reads the operands of one statement, checks their types and notes the registers in its effects.
class Operands {
 public:
  Operands(Tokens& tokens, Scope& scope, Kernel& kernel, Effects& effects)
      : tokens_(tokens), scope_(scope), kernel_(kernel), effects_(effects) {}

  Slot register_for(Role role, Type type, Width width = Width::Exact);
  /// A register, a literal or a negated predicate.
  Slot source(Type type, Width width = Width::Exact);
  /// As `source`, after a comma.
  Slot next_source(Type type);
  /// As `source`, or a special register, which only mov and a cvt between integers may read.
  Slot source_or_special(Type type, Width width);
  /// `{a, b, ...}`, of up to four elements.
  std::vector<Slot> vector(Role role, Type type, Width width);
  /// `name` or `name+offset` as a constant, if a variable comes next.
  std::optional<Slot> variable_address(Type type);
  /// Reads `[base+offset]` into the first operand, the offset and the site of `access`.
  void address(Space space, Instruction& access);

 private:
  int32_t displacement();

  Tokens& tokens_;
  Scope& scope_;
  Kernel& kernel_;
  Effects& effects_;
};

}  // namespace stand_in::ptx
