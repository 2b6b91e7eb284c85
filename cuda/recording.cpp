#include "cuda/recording.h"

#include <algorithm>

namespace rushlight::core::cuda {
namespace {

/// A node takes kilobytes of the driver's memory.
constexpr int64_t longest_chain = 8192;

}  // namespace

void Chain::Node::remember(const Command& command) {
  function = command.function;
  blocks = command.blocks;
  words.assign(command.words.begin(), command.words.end());
}

Chain::Chain(Gpu& gpu, const Program& program, const int64_t* table, size_t length,
             const Libraries& libraries)
    : gpu_(gpu) {
  const ApartFromCaptures apart;
  GraphHandle graph = nullptr;
  driver().create_graph(&graph, 0);
  graph_.reset(graph);
  program.for_each_command(table, [&](const Command& command) { append(command, libraries); });
  while (nodes_.size() < length) append({}, libraries);
  GraphExec executable = nullptr;
  driver().instantiate_graph(&executable, graph, 0);
  executable_.reset(executable);
}

KernelNode Chain::kernel_node(const Command& command, void** pointers) const {
  if (command.blocks == 0) return {gpu_.idle_function(), {1, 1, 1}, {1, 1, 1}, 0, nullptr, nullptr};
  return {command.function, {command.blocks, 1, 1}, {block_threads, 1, 1}, 0, pointers, nullptr};
}

Chain::Owned<GraphHandle> Chain::capture(const Command& command, const Libraries& libraries) {
  if (!capturing_stream_) {
    Stream stream = nullptr;
    driver().create_stream(&stream, stream_non_blocking);
    capturing_stream_.reset(stream);
  }
  driver().begin_capture(capturing_stream_.get(), CaptureMode::Relaxed);
  std::exception_ptr failure;
  try {
    cuda::launch(command, libraries, capturing_stream_.get());
  } catch (...) {
    failure = std::current_exception();
  }
  GraphHandle graph = nullptr;
  const Result ended = driver().end_capture.unchecked(capturing_stream_.get(), &graph);
  Owned<GraphHandle> captured(graph);
  if (failure) std::rethrow_exception(failure);
  check(ended, driver().end_capture.symbol);
  return captured;
}

void Chain::append(const Command& command, const Libraries& libraries) {
  const GraphNode* previous = nodes_.empty() ? nullptr : &nodes_.back().handle;
  const size_t count = nodes_.empty() ? 0 : 1;
  Node node;
  if (command.call != nullptr) {
    driver().add_child_node(&node.handle, graph_.get(), previous, count, capture(command, libraries).get());
  } else {
    auto pointers = pointers_to(command.words);
    const KernelNode kernel = kernel_node(command, pointers.data());
    driver().add_kernel_node(&node.handle, graph_.get(), previous, count, &kernel);
  }
  node.remember(command);
  nodes_.push_back(std::move(node));
}

bool Chain::update(Node& node, const Command& command, const Libraries& libraries) {
  if (node.function == command.function && node.blocks == command.blocks &&
      std::ranges::equal(node.words, command.words))
    return true;
  if (command.call != nullptr) {
    const Owned<GraphHandle> captured = capture(command, libraries);
    if (driver().update_child_node.unchecked(executable_.get(), node.handle, captured.get()) !=
        Result::Success)
      return false;
  } else {
    auto pointers = pointers_to(command.words);
    const KernelNode kernel = kernel_node(command, pointers.data());
    driver().update_kernel_node(executable_.get(), node.handle, &kernel);
  }
  node.remember(command);
  return true;
}

bool Chain::update(const Program& program, const int64_t* table, const Libraries& libraries) {
  bool fits = true;
  auto node = nodes_.begin();
  const auto next = [&](const Command& command) { fits = update(*node++, command, libraries) && fits; };
  program.for_each_command(table, std::cref(next));
  while (node != nodes_.end()) next({});
  return fits;
}

Recording::~Recording() {
  // Destroying the program may unload its modules, so queued launches must finish first.
  clean_up(memory_.gpu(), [&] { memory_.synchronize(); });
  clean_up(memory_.gpu(), [&] { chains_.clear(); });
}

void Recording::run(const int64_t* table, const Libraries& libraries) {
  const auto count = static_cast<size_t>(program_->count_commands(table));
  // At other sizes a library queues other work, for which a graph would have to be made anew.
  const bool is_unsteady = program_->has_varying_shape && (program_->needs.blas || program_->needs.dnn);
  if (count < 2 || count > longest_chain || is_unsteady)
    return launch_each(*program_, table, libraries, memory_.stream());
  auto chain = chains_.lower_bound(count);
  if (chain != chains_.end() && chain->first > count + count / 4) chain = chains_.end();
  if (chain != chains_.end() && !chain->second.update(*program_, table, libraries)) {
    chains_.erase(chain);
    chain = chains_.end();
  }
  if (chain == chains_.end()) {
    // Once the count has varied, a chain gets room for its neighbours.
    const size_t length = chains_.empty() ? count : count + count / 8;
    chain = chains_.try_emplace(length, memory_.gpu(), *program_, table, length, libraries).first;
  }
  chain->second.launch(memory_.stream());
}

}  // namespace rushlight::core::cuda
