#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "runtime/value/packing.h"
#include "runtime/value/value.h"

namespace rushlight::core {

/// Some of a weight's elements, packed. It never changes, and counts against its model's budget.
class PackedForm {
 public:
  /// Packs `source` into `place`, which is zeroed and has pages of the system's.
  PackedForm(Packing given, bool is_for_tiles, const std::byte* source, std::shared_ptr<std::byte> place,
             std::shared_ptr<Budget> model);
  PackedForm(const PackedForm&) = delete;
  PackedForm& operator=(const PackedForm&) = delete;
  ~PackedForm();

  const Packing packing;
  const bool suits_tiles;  ///< Whether its width is that of a register tile of its model's back end.
  const std::shared_ptr<std::byte> bytes;
  const std::shared_ptr<Budget> budget;
};

/// The bytes under a frozen storage and all its snapshots, with their packed forms. Any thread may use it.
///
/// A large packed form *replaces* the elements that it was made from: while nothing holds the weight, their
/// pages go back to the system. The address stays, and the next hold fills the pages again. Storage::data
/// takes that hold, so no reader can find them empty.
class Weight {
 public:
  /// A smaller storage is not worth sharing.
  static constexpr size_t fewest_bytes = 4 << 10;
  static constexpr size_t fewest_replaced_bytes = 256 << 10;

  /// `keeper` keeps `data` alive.
  Weight(std::byte* data, size_t size, std::shared_ptr<const void> keeper);
  Weight(const Weight&) = delete;
  Weight& operator=(const Weight&) = delete;
  ~Weight();

  /// Whether a form with this packing would stand in for its elements.
  static bool is_replaced_by(const Packing& packing);

  /// For bytes that no pool counts.
  void charge_to(std::shared_ptr<Budget> budget);

  /// The live forms that this model has made, the oldest first.
  std::vector<std::shared_ptr<const PackedForm>> forms(const Budget& model) const;
  void add(const std::shared_ptr<const PackedForm>& form);
  bool has_replacement() const { return has_replacement_; }
  bool is_held() const { return holds_ > 0; }

  /// Takes no lock while the elements are there. Rebuilding them may throw OutOfMemory.
  void hold(bool is_brief);
  void release() noexcept;

  /// A frozen storage over it.
  static Ref<Storage> storage_of(const std::shared_ptr<Weight>& weight);

 private:
  void rebuild(bool is_brief);
  void drop_unless_held();

  std::byte* const data_;
  const size_t size_;
  const std::shared_ptr<const void> keeper_;
  std::shared_ptr<Budget> charged_;

  std::atomic<int64_t> holds_{0};
  std::atomic<bool> is_dropped_{false};
  std::atomic<bool> has_replacement_{false};
  std::atomic<int> brief_rebuilds_{0};

  struct Replacement {
    std::shared_ptr<const PackedForm> form;
    size_t dropped_bytes = 0;
  };
  mutable std::mutex mutex_;
  std::vector<std::weak_ptr<const PackedForm>> forms_;
  std::vector<Replacement> replacements_;
};

/// A storage that has been read holds its weight for life, since the reader may keep the address. While one
/// of these lives, the thread's reads of these operands hold their weights only until it ends.
class BriefReading {
 public:
  explicit BriefReading(std::span<const Value> operands);
  BriefReading(const BriefReading&) = delete;
  BriefReading& operator=(const BriefReading&) = delete;
  ~BriefReading();

  /// Holds the storage's weight, if the thread's reading covers it.
  static bool hold(const Storage& storage);

 private:
  std::span<const Value> operands_;
  SmallVector<std::shared_ptr<Weight>, 2> held_;
  BriefReading* outer_;
};

}  // namespace rushlight::core
