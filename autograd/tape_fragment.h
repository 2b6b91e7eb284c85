#pragma once

#include <unordered_map>

#include "autograd/tape.h"

namespace rushlight::core {

/// What a region would have left on the tape had it been interpreted. It is taken from the compiler's tape,
/// and played onto the real one after each run. The tensors and numbers of that run come in numbered slots.
class TapeFragment {
 public:
  /// A tensor that the program can see after the region.
  struct Visible {
    TensorRef tensor;
    bool mark_changed = false;
    bool grad_changed = false;
    bool history_changed = false;
  };

  /// Takes the entries out of `tape`. `slots` gets the abstract values whose values the running region must
  /// supply.
  TapeFragment(Tape& tape, std::span<const Visible> visible, Values& slots);

  bool changes_tensors() const { return !tensors_.empty(); }
  void play(std::span<const Value> slots, Tape& tape) const;

 private:
  static constexpr int none = Saved::none;

  // In these, an edge's entry is one of `entries_`, and its order is its position there.
  struct EntryImage {
    Ref<TapeEntry> entry;
    int import;
  };
  struct FamilyImage {
    Family::State state;
    int import;
  };
  struct TensorImage {
    int slot;
    std::optional<bool> is_marked{};
    int grad = none;
    int family = none;
    Edge edge{};
    bool is_view = false;
  };

  class Capture;

  std::vector<EntryImage> entries_;
  std::vector<FamilyImage> families_;
  std::vector<TensorImage> tensors_;
  int numbers_ = none;  // The slot with all the numbers in those, where sizes vary.
  bool is_enabled_;
};

}  // namespace rushlight::core
