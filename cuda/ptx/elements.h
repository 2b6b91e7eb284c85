#pragma once

#include "cuda/ptx/positions.h"

namespace rushlight::core::cuda::ptx {

/// Where a kernel finds one of its buffers.
struct Binding {
  Parameter address;
  bool is_number = false;  ///< `address` is then the buffer's only element.
  /// If it is not empty, the buffer lies in shared memory, at this I64 address.
  Reg shared{};
  /// If it is not empty, an I64 number of bytes to add to the address.
  Reg shift{};
};
using Bindings = std::vector<Binding>;

/// Emits the address arithmetic, loads and stores of one access.
class Elements {
 public:
  /// `extents` are those of the loops around it.
  Elements(Writer& out, const Access& access, const Bindings& buffers, const Sizes& extents);
  /// For code that finds its own distances, and tells the writer how far they reach.
  Elements(Writer& out, DType dtype, Number address);

  /// The distance in elements from the access's offset, in the index type. Axes that are not set count as 0.
  Reg distance(const Position& position) const;
  /// For an access without a buffer: the position that it would read, as I64.
  Reg number(const Position& position) const;
  Reg address(const Reg& distance) const;
  /// For a Gather or Scatter, whose I64 `index` has been checked.
  Reg address(const Position& position, const Reg& index) const;

  /// These use the register type. Where `only_if` is false, nothing is stored, and zero is loaded.
  Reg load_at(const Reg& address, const Reg& only_if = {}) const;
  /// The element's bits, extended to 32 if they are fewer.
  Reg load_bits_at(const Reg& address, const Reg& only_if = {}) const;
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
  void swap_in(const Reg& address, const Reg& value) const;
  void move_dense(const Lanes& lanes, const std::vector<Reg>& raw, bool stores) const;

  Writer& out_;
  Access access_;
  bool is_by_value_ = false;
  std::string_view space_ = "global";
  Reg base_;
  std::vector<Reg> strides_;
};

}  // namespace rushlight::core::cuda::ptx
