#include "passes/specialize/partial/stand_ins.h"

#include <algorithm>

namespace rushlight::core::partial {
namespace {

[[noreturn]] void refuse_write(Site site) {
  throw Unsuitable{site, "a tensor that it hands on may share memory with one that is written in place"};
}

}  // namespace

StandIns::State& StandIns::state_of(const Tensor& tensor) {
  const auto [found, is_new] = states_.try_emplace(&tensor.storage());
  State& state = found->second;
  if (is_new) state = {tensor.toggled(ViewFlags::None), {}, {&state}, {&state}};
  return state;
}

void StandIns::add(Tensor& stand_in, Site site) {
  state_of(stand_in).site = site;
  lose_identity(stand_in, site);
}

bool StandIns::may_share(const Tensor& stand_in, const Tensor& original) {
  State& state = state_of(stand_in);
  const size_t before = state.originals.size();
  for (State* other : std::vector(state_of(original).originals)) {
    if (std::ranges::count(state.originals, other) > 0) continue;
    state.originals.push_back(other);
    other->stand_ins.push_back(&state);
  }
  return state.originals.size() > before;
}

bool StandIns::may_be(const Tensor& stand_in, const Tensor& original) {
  return std::ranges::count(state_of(stand_in).originals, &state_of(original)) > 0;
}

void StandIns::set_identities(const Tensor& stand_in, std::vector<Identity> identities) {
  state_of(stand_in).identities = std::move(identities);
}

const std::vector<StandIns::Identity>* StandIns::identities_of(const Tensor& tensor) const {
  const auto found = states_.find(&tensor.storage());
  return found != states_.end() && found->second.identities ? &*found->second.identities : nullptr;
}

std::vector<const Tensor*> StandIns::originals_of(const Tensor& tensor) {
  std::vector<const Tensor*> tensors;
  for (const State* original : state_of(tensor).originals) tensors.push_back(original->tensor.get());
  return tensors;
}

void StandIns::note_read(const Tensor& tensor, int depth) {
  State& state = state_of(tensor);
  if (state.outdated_by) refuse_write(*state.outdated_by);
  state.depth = depth;
  state.last_read = tick();
}

void StandIns::note_write(const Tensor& tensor) {
  State& state = state_of(tensor);
  if (state.watch) state.watch();
  if (state.outdated_by) refuse_write(*state.outdated_by);
  for (State* original : state.originals) {
    original->last_write = tick();
    for (State* other : original->stand_ins) {
      if (other == &state) continue;
      // The read that came before this write comes after it in the next trip.
      const auto reads_it_again = [&](const OpenLoop& loop) {
        return other->depth < loop.depth && other->last_read > loop.start;
      };
      other->outdated_by = state.site ? state.site : other->site;
      if (other->is_exposed || std::ranges::any_of(open_loops, reads_it_again))
        refuse_write(*other->outdated_by);
    }
  }
}

void StandIns::need_original(const Tensor& tensor, std::string_view user) {
  if (const std::optional<Site> site = state_of(tensor).site)
    throw Unsuitable{*site, fmt::format("{} could tell a tensor that it hands on from a copy", user)};
}

void StandIns::need_identity(const Counted& object, std::string_view user) const {
  if (const auto found = without_identity_.find(&object); found != without_identity_.end())
    throw Unsuitable{found->second.second,
                     fmt::format("{} could tell a value that it hands on from a copy", user)};
}

/// Whether the stand-in shares that original only through one of its identities.
bool StandIns::is_explained(const State& state, const State& original) {
  return state.identities && std::ranges::any_of(*state.identities, [&](const Identity& identity) {
           return std::ranges::count(state_of(identity.tensor.tensor()).originals, &original) > 0;
         });
}

std::vector<StandIns::Identity> StandIns::prepare_escape(const Tensor& tensor) {
  State& state = state_of(tensor);
  if (state.outdated_by) refuse_write(*state.outdated_by);
  bool has_rival = false;
  for (const State* original : state.originals) {
    for (const State* other : original->stand_ins) {
      if (other == &state || !other->is_exposed || state.is_hidden) continue;
      if (!is_explained(state, *original))
        throw Unsuitable{state.site ? *state.site : *other->site,
                         "a tensor that it hands on may share memory with another result"};
      has_rival = true;
    }
  }
  return has_rival ? *state.identities : std::vector<Identity>();
}

}  // namespace rushlight::core::partial
