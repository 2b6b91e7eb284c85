#include "cuda/recording.h"

#include <algorithm>

#include "cuda/streams.h"

namespace rushlight::core::cuda {
namespace {

/// A node takes kilobytes of the driver's memory.
constexpr int64_t longest_chain = 8192;
/// One move may be the arena's. After that a call stays outside, because capturing it again and again would
/// be slow, and would clash with any thread that waits for the whole device.
constexpr int most_moves = 1;

}  // namespace

bool Chain::Node::has(const Command& command) const {
  return function == command.function && blocks == command.blocks && std::ranges::equal(words, command.words);
}

void Chain::Node::remember(const Command& command) {
  function = command.function;
  blocks = command.blocks;
  words.assign(command.words.begin(), command.words.end());
}

Chain::Chain(Gpu& gpu, const Program& program, const int64_t* table, size_t length,
             const Libraries& libraries, const IsOutside& is_outside)
    : gpu_(gpu) {
  const ApartFromCaptures apart;
  program.for_each_command(table, [&](const Command& command) {
    command.call != nullptr&& is_outside(nodes_.size()) ? nodes_.push_back({}) : append(command, libraries);
  });
  while (nodes_.size() < length) append({}, libraries);
  for (Piece& piece : pieces_) {
    GraphExec executable = nullptr;
    driver().instantiate_graph(&executable, piece.graph.get(), 0);
    piece.executable.reset(executable);
  }
}

KernelNode Chain::kernel_node(const Command& command, void** pointers) const {
  if (command.blocks == 0) return {gpu_.idle_function(), {1, 1, 1}, {1, 1, 1}, 0, nullptr, nullptr};
  return {command.function, {command.blocks, 1, 1}, {block_threads, 1, 1}, 0, pointers, nullptr};
}

/// The caller's stream may be the legacy one, which cannot be captured, so this takes one of its own.
Chain::Owned<GraphHandle> Chain::capture(const Command& command, const Libraries& libraries) {
  Stream stream = nullptr;
  driver().create_stream(&stream, stream_non_blocking);
  const Owned<Stream> own_stream(stream);
  driver().begin_capture(stream, CaptureMode::Relaxed);
  std::exception_ptr failure;
  try {
    launch(command, libraries, stream);
  } catch (...) {
    failure = std::current_exception();
  }
  GraphHandle graph = nullptr;
  const Result ended = driver().end_capture.unchecked(stream, &graph);
  Owned<GraphHandle> captured(graph);
  if (failure) std::rethrow_exception(failure);
  check(ended, driver().end_capture.symbol);
  return captured;
}

void Chain::append(const Command& command, const Libraries& libraries) {
  const GraphNode* previous =
      nodes_.empty() || nodes_.back().handle == nullptr ? nullptr : &nodes_.back().handle;
  if (previous == nullptr) {
    GraphHandle graph = nullptr;
    driver().create_graph(&graph, 0);
    pieces_.push_back({Owned<GraphHandle>(graph)});
  }
  const GraphHandle graph = pieces_.back().graph.get();
  const size_t count = previous == nullptr ? 0 : 1;
  Node node{.piece = pieces_.size() - 1};
  if (command.call != nullptr) {
    driver().add_child_node(&node.handle, graph, previous, count, capture(command, libraries).get());
  } else {
    auto pointers = pointers_to(command.words);
    const KernelNode kernel = kernel_node(command, pointers.data());
    driver().add_kernel_node(&node.handle, graph, previous, count, &kernel);
  }
  node.remember(command);
  nodes_.push_back(std::move(node));
}

std::vector<size_t> Chain::find_stale_calls(const Program& program, const int64_t* table) const {
  std::vector<size_t> stale;
  size_t position = 0;
  const auto compare = [&](const Command& command) {
    const Node& node = nodes_[position++];
    if (command.call != nullptr && node.handle != nullptr && !node.has(command))
      stale.push_back(position - 1);
  };
  if (program.needs.any()) program.for_each_command(table, std::cref(compare));
  return stale;
}

void Chain::run(const Program& program, const int64_t* table, const Libraries& libraries, Stream stream) {
  auto next = nodes_.begin();
  const auto take = [&](const Command& command) {
    Node& node = *next++;
    if (node.handle == nullptr) return launch(command, libraries, stream);
    const GraphExec executable = pieces_[node.piece].executable.get();
    if (!node.has(command)) {
      auto pointers = pointers_to(command.words);
      const KernelNode kernel = kernel_node(command, pointers.data());
      driver().update_kernel_node(executable, node.handle, &kernel);
      node.remember(command);
    }
    if (next == nodes_.end() || next->handle == nullptr) driver().launch_graph(executable, stream);
  };
  program.for_each_command(table, std::cref(take));
  while (next != nodes_.end()) take({});
}

Recording::~Recording() {
  // Destroying the program may unload its modules, so queued launches must finish first.
  clean_up(memory_.gpu(), [&] {
    memory_.is_captured() ? KnownStreams::of(memory_.gpu()).release_when_idle(program_)
                          : memory_.synchronize();
  });
  clean_up(memory_.gpu(), [&] { chains_.clear(); });
}

Chain& Recording::add_chain(size_t length, const int64_t* table, const Libraries& libraries) {
  const auto add = [&](const Chain::IsOutside& is_outside) -> Chain& {
    return chains_.try_emplace(length, memory_.gpu(), *program_, table, length, libraries, is_outside)
        .first->second;
  };
  try {
    return add([&](size_t position) { return moves_[position] > most_moves; });
  } catch (const DeviceError&) {
    // Another thread may have spoilt a capture.
    if (!program_->needs.any()) throw;
    return add([](size_t /*position*/) { return true; });
  }
}

void Recording::run(const int64_t* table, const Libraries& libraries) {
  const auto count = static_cast<size_t>(program_->count_commands(table));
  // At other sizes a library queues other work, and nearly every kernel between its calls has to be updated.
  const bool is_unsteady = program_->has_varying_shape && program_->needs.any();
  if (count < 2 || count > longest_chain || is_unsteady)
    return launch_each(*program_, table, libraries, memory_.stream());
  if (const auto known = chains_.lower_bound(count);
      known != chains_.end() && known->first <= count + count / 4) {
    const std::vector<size_t> stale = known->second.find_stale_calls(*program_, table);
    if (stale.empty()) return known->second.run(*program_, table, libraries, memory_.stream());
    for (const size_t position : stale) ++moves_[position];
    chains_.erase(known);
  }
  // Once the count has varied, a chain gets room for its neighbours.
  add_chain(chains_.empty() ? count : count + count / 8, table, libraries)
      .run(*program_, table, libraries, memory_.stream());
}

}  // namespace rushlight::core::cuda
