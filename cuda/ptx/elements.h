#pragma once

#include "cuda/ptx/positions.h"

namespace rushlight::core::cuda::ptx {

/// Emits the address arithmetic, loads and stores of one access.
class Elements {
 public:
  /// Reads the parameters, so call it outside any loop.
  Elements(Writer& out, const Access& access);

  /// The distance in elements from the access's offset, in the index type. Axes that are not set count as 0.
  Reg distance(const Position& position) const;
  /// For an access without a buffer: the position that it would read, as I64.
  Reg number(const Position& position) const;
  Reg address(const Reg& distance) const;
  /// For a Gather or Scatter, whose I64 `index` has been checked.
  Reg address(const Position& position, const Reg& index) const;

  /// These use the register type. Where `only_if` is false, nothing is stored, and zero is loaded.
  Reg load_at(const Reg& address, const Reg& only_if = {}) const;
  void store_at(const Reg& address, const Reg& value, const Reg& only_if = {}) const;
  /// Atomically, by the access's reduction.
  void combine_at(const Reg& address, const Reg& value, const Reg& only_if) const;

  /// Dense lanes move 16 bytes at a time wherever they turn out to be aligned.
  std::vector<Reg> load(const Lanes& lanes) const;
  void store(const Lanes& lanes, const std::vector<Reg>& values) const;

 private:
  DType raw_type() const { return element_size(access_.dtype) == 8 ? DType::I64 : DType::I32; }
  Reg decode(const Reg& raw) const;
  Reg encode(const Reg& value) const;
  bool is_dense(const Lanes& lanes) const { return lanes.axis && access_.strides[*lanes.axis].is(1); }
  void move_dense(const Lanes& lanes, const std::vector<Reg>& raw, bool stores) const;

  Writer& out_;
  const Access& access_;
  bool is_by_value_;
  Reg base_;
  std::vector<Reg> strides_;
};

}  // namespace rushlight::core::cuda::ptx
