#pragma once

#include <map>
#include <memory>

#include "runtime/facts/size_binding.h"
#include "runtime/kernel/lowered_nodes.h"
#include "runtime/size/size_program.h"

// How bytecode finds the sizes that vary. They all lie in the context's size table, which each rl::BindSizes
// fills further.

namespace rushlight::core {

/// A tensor's layout and its offset in its base.
class Geometry {
 public:
  /// `program` may be null if nothing varies.
  Geometry(const SymbolicLayout& layout, Size offset, SizeProgram* program);

  Layout layout(const int64_t* table) const;
  int64_t offset(const int64_t* table) const { return offset_.in(table); }

 private:
  Layout fixed_;
  std::vector<std::pair<size_t, SizeRef>> varying_;  // By position among the sizes and then the strides.
  SizeRef offset_;
};

/// What one rl::BindSizes does.
struct SizeStage {
  int number = 0;
  /// For each source, its numbers. One with a slot is stored there, and any other must equal its constant.
  std::vector<std::vector<SizeRef>> sources;
  // For its part of the arena: the block, and the slots of its length in bytes and of its address.
  size_t arena_block = 0;
  int arena_bytes = 0;
  int arena_address = 0;

  enum class Outcome : uint8_t { Misfit, Unchanged, Changed };
  /// Puts a source's numbers in the table.
  Outcome read(size_t source, const Layout& layout, int64_t* table) const;
  Outcome read(size_t source, std::span<const int64_t> first, std::span<const int64_t> second,
               int64_t* table) const;
};

/// The size program of a graph, with its stages. It grows while the graph's bytecode is compiled.
class SizeCode {
 public:
  explicit SizeCode(const SizeSpace& space) : program(space) {}

  /// Returns its position among `stages`.
  int add_stage(const SizeBinding& binding);
  /// The slots of the address of the slot's part of the arena, and of its first element's offset there.
  std::pair<int, int> place_of(const ArenaSlot& slot);
  /// The first of some neighbouring slots that hold these sizes.
  int parameters(const Sizes& sizes);

  SizeProgram program;
  std::vector<SizeStage> stages;

 private:
  std::map<const ArenaPart*, std::vector<int>> starts_;
  std::map<std::vector<int>, int> parameter_blocks_;
};

}  // namespace rushlight::core
