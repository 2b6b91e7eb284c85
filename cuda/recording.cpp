#include "cuda/recording.h"

#include <algorithm>

namespace rushlight::core::cuda {
namespace {

using Kind = DeviceOperand::Kind;

template <class Handle, class Destroy>
auto owning(Handle* handle, const Destroy& destroy) {
  const auto release = [&destroy](Handle* owned) { destroy.unchecked(owned); };
  return std::unique_ptr<Handle, decltype(release)>(handle, release);
}

}  // namespace

bool has_failed(const DeviceBuffer& buffer) {
  uint32_t flag = 0;
  buffer.download(reinterpret_cast<std::byte*>(&flag), 0, sizeof flag);
  return flag != 0;
}

Recording::Recording(const Replay& launches, std::span<const DeviceOperand> operands, StreamMemory& memory,
                     const Blas* blas)
    : memory_(memory),
      recorded_(operands.begin(), operands.end()),
      words_(1 + operands.size() - std::ranges::count(operands, Kind::StableAddress, &DeviceOperand::kind)),
      block_(memory.allocate(words_.size() * sizeof(uint64_t))) {
  std::vector<Bindings> bindings;
  ScratchSizes largest{};
  Address slot = block_->address();
  const DeviceOperand* operand = operands.data();
  for (const auto& launch : launches.launches) {
    const Program& program = *programs_.emplace_back(std::static_pointer_cast<const Program>(launch->code));
    can_fail_ |= program.can_fail();
    Bindings& bound = bindings.emplace_back(
        Bindings{.words = {}, .flag = can_fail_ ? block_->address() : 0, .blas = blas, .scratch = &scratch_});
    for (; bound.words.size() < launch->byte_shifts.size(); ++operand) {
      if (operand->kind != Kind::StableAddress) slot += sizeof(uint64_t);
      bound.words.push_back(operand->kind == Kind::StableAddress ? operand->word
                            : operand->kind == Kind::Number      ? slot
                                                                 : indirect(slot));
    }
    const ScratchSizes own = program.scratch_sizes(bound);
    std::ranges::transform(own, largest, largest.begin(), std::ranges::max);
  }
  scratch_ = Scratch(largest, memory);
  capture(bindings);
}

/// The caller's stream may be the legacy one, which cannot be captured, so this takes one of its own.
void Recording::capture(std::vector<Bindings>& bindings) {
  const Current current(memory_.gpu());
  Stream stream = nullptr;
  driver().create_stream(&stream, stream_non_blocking);
  const auto own_stream = owning(stream, driver().destroy_stream);
  driver().begin_capture(stream, CaptureMode::Relaxed);
  std::exception_ptr failure;
  try {
    for (size_t index = 0; index < programs_.size(); ++index) {
      bindings[index].stream = stream;
      programs_[index]->enqueue(bindings[index]);
    }
  } catch (...) {
    failure = std::current_exception();
  }
  GraphHandle graph = nullptr;
  const Result ended = driver().end_capture.unchecked(stream, &graph);
  const auto own_graph = owning(graph, driver().destroy_graph);
  if (failure) std::rethrow_exception(failure);
  check(ended, driver().end_capture.symbol);
  driver().instantiate_graph(&graph_, graph, 0);
}

Recording::~Recording() {
  // Destroying the programs may unload their modules, so queued launches must finish first.
  clean_up(memory_.gpu(), [&] { driver().synchronize(memory_.stream()); });
  clean_up(memory_.gpu(), [&] { driver().destroy_graph_exec(graph_); });
}

bool Recording::fits(std::span<const DeviceOperand> operands) const {
  return std::ranges::equal(operands, recorded_, [](const DeviceOperand& now, const DeviceOperand& then) {
    return now.kind != Kind::StableAddress || now.word == then.word;
  });
}

bool Recording::run(std::span<const DeviceOperand> operands) {
  uint64_t* word = words_.data();
  for (const DeviceOperand& operand : operands) {
    if (operand.kind != Kind::StableAddress) *++word = operand.word;
  }
  const Current current(memory_.gpu());
  driver().upload(block_->address(), words_.data(), words_.size() * sizeof(uint64_t), memory_.stream());
  driver().launch_graph(graph_, memory_.stream());
  return !can_fail_ || !has_failed(*block_);
}

}  // namespace rushlight::core::cuda
