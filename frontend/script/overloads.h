#pragma once

#include "runtime/ir/graph.h"
#include "runtime/ir/schema.h"

namespace rushlight::core {

struct Arguments {
  Vars positional;
  std::vector<std::pair<std::string_view, Var*>> named{};
};

/// "(Tensor, dim=int)".
std::string to_string(const Arguments& arguments);

/// What it costs to pass a value as another type. The overload with the least sum is chosen, and
/// among equals the first.
enum Cost : int {
  Free = 0,
  ToAnything = 1,
  Gathering = 2,  ///< Collecting separate numbers into a list.
  Widening = 20,
  FromScalar = 100,
  Truncating = 150,
  FromTensor = 1000,
  Impossible = 1000000,
};

/// Whether it is a list or dict literal that no variable holds yet, so that its element type may still
/// change.
bool is_fresh_literal(const Var& var);

/// The cost of converting, and the type that results: `wanted` itself or one of its members.
std::pair<int, TypePtr> plan_conversion(const Var& var, const TypePtr& wanted);

/// How a call's arguments fill a schema.
struct Match {
  struct Slot {
    TypePtr type;
    Vars given;             ///< Empty where the default is used.
    bool gathered = false;  ///< `given` holds the items of a list.
  };

  std::vector<Slot> slots;
  Vars extra;  ///< For a variadic schema.
  std::vector<TypePtr> results;
  int cost = Free;
};

std::optional<Match> match_schema(const Schema& schema, const Arguments& arguments);

}  // namespace rushlight::core
