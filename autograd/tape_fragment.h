#pragma once

#include <unordered_map>

#include "autograd/tape.h"

namespace rushlight::core {

/// The entries that a region would have recorded if it were interpreted. They are captured from the
/// compiler's tape, and added to the real tape after each run. That run supplies its tensors and numbers in
/// numbered slots.
class TapeFragment {
 public:
  /// A tensor that the program can see after the region.
  struct Visible {
    TensorRef tensor;
    bool mark_changed = false;
    bool grad_changed = false;
    bool history_changed = false;
    /// For an input that has been written to, and has stayed in its family.
    bool was_written = false;
  };

  /// Takes the entries out of `tape`. `slots` receives the abstract values that the region must supply at run
  /// time.
  TapeFragment(Tape& tape, std::span<const Visible> visible, Values& slots);

  bool changes_tensors() const { return !tensors_.empty(); }
  void play(std::span<const Value> slots, Tape& tape) const;

 private:
  static constexpr int none = Saved::none;

  // The images below are templates for what `play` creates. Their edges point into `entries_`, and an entry's
  // `order` is its index there.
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
    bool was_written = false;
  };

  class Capture;

  std::vector<EntryImage> entries_;
  std::vector<FamilyImage> families_;
  std::vector<TensorImage> tensors_;
  int numbers_ = none;  // The slot with the list of the numbers in the images' layouts that vary, if any do.
  bool is_enabled_;
};

}  // namespace rushlight::core
