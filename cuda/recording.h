#pragma once

#include <map>

#include "cuda/program.h"

namespace rushlight::core::cuda {

/// A program's commands as a CUDA graph: a chain of nodes, whose kernels take everything as parameters.
/// Before each launch, the nodes whose kernel, grid or parameters have changed are updated. That affects no
/// earlier launch.
class Chain {
 public:
  /// The nodes past the program's last command are idle. The device's context must be current, here and
  /// below.
  Chain(Gpu& gpu, const Program& program, const int64_t* table, size_t length, const Libraries& libraries);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// False if a library now queues work of another form. The chain is then of no more use.
  bool update(const Program& program, const int64_t* table, const Libraries& libraries);
  void launch(Stream stream) const { driver().launch_graph(executable_.get(), stream); }

 private:
  struct Node {
    GraphNode handle = nullptr;
    FunctionHandle function = nullptr;
    uint32_t blocks = 0;
    std::vector<uint64_t> words{};

    void remember(const Command& command);
  };
  struct Destroy {
    void operator()(GraphHandle graph) const { driver().destroy_graph.unchecked(graph); }
    void operator()(GraphExec graph) const { driver().destroy_graph_exec.unchecked(graph); }
    void operator()(Stream stream) const { driver().destroy_stream.unchecked(stream); }
  };
  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

  void append(const Command& command, const Libraries& libraries);
  bool update(Node& node, const Command& command, const Libraries& libraries);
  KernelNode kernel_node(const Command& command, void** pointers) const;
  Owned<GraphHandle> capture(const Command& command, const Libraries& libraries);

  Gpu& gpu_;
  Owned<Stream> capturing_stream_;  // The caller's may be the legacy one, which cannot be captured.
  Owned<GraphHandle> graph_;        // Updates name its nodes.
  Owned<GraphExec> executable_;
  std::vector<Node> nodes_;
};

/// One instance's graphs for one program.
class Recording {
 public:
  Recording(std::shared_ptr<const Program> program, StreamMemory& memory)
      : program_(std::move(program)), memory_(memory) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording();

  /// Queues the program as one graph, or else launch by launch. The device's context must be current.
  void run(const int64_t* table, const Libraries& libraries);

 private:
  std::shared_ptr<const Program> program_;
  StreamMemory& memory_;
  std::map<size_t, Chain> chains_;  // By length, which varies with a loop's trips.
};

}  // namespace rushlight::core::cuda
