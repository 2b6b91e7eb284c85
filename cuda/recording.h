#pragma once

#include <map>

#include "cuda/program.h"

namespace rushlight::core::cuda {

/// A program's commands as a CUDA graph: a chain of nodes, whose kernels take everything as parameters.
/// Before each launch, the nodes whose kernel, grid or parameters have changed are updated. That affects no
/// earlier launch.
///
/// A library's call is captured, and so cannot be updated. One that stays outside cuts the graph in two.
class Chain {
 public:
  /// Whether the library's call at a position stays outside.
  using IsOutside = std::function<bool(size_t position)>;

  /// The nodes past the program's last command are idle. The device's context must be current, here and
  /// below.
  Chain(Gpu& gpu, const Program& program, const int64_t* table, size_t length, const Libraries& libraries,
        const IsOutside& is_outside);
  Chain(const Chain&) = delete;
  Chain& operator=(const Chain&) = delete;

  /// The positions of the captured calls whose parameters have changed. It can run only if there are none.
  std::vector<size_t> find_stale_calls(const Program& program, const int64_t* table) const;
  void run(const Program& program, const int64_t* table, const Libraries& libraries, Stream stream);

 private:
  struct Destroy {
    void operator()(GraphHandle graph) const { driver().destroy_graph.unchecked(graph); }
    void operator()(GraphExec graph) const { driver().destroy_graph_exec.unchecked(graph); }
    void operator()(Stream stream) const { driver().destroy_stream.unchecked(stream); }
  };
  template <class Handle>
  using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy>;

  struct Piece {
    Owned<GraphHandle> graph;  // Updates name its nodes.
    Owned<GraphExec> executable{};
  };
  struct Node {
    GraphNode handle = nullptr;  // Null for a call that stays outside.
    size_t piece = 0;
    FunctionHandle function = nullptr;
    uint32_t blocks = 0;
    std::vector<uint64_t> words{};

    bool has(const Command& command) const;
    void remember(const Command& command);
  };

  void append(const Command& command, const Libraries& libraries);
  KernelNode kernel_node(const Command& command, void** pointers) const;
  static Owned<GraphHandle> capture(const Command& command, const Libraries& libraries);

  Gpu& gpu_;
  std::vector<Piece> pieces_;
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

  /// Queues the program as a graph, or else launch by launch. The device's context must be current.
  void run(const int64_t* table, const Libraries& libraries);

 private:
  Chain& add_chain(size_t length, const int64_t* table, const Libraries& libraries);

  std::shared_ptr<const Program> program_;
  StreamMemory& memory_;
  std::map<size_t, Chain> chains_;  // By length, which varies with a loop's trips.
  std::map<size_t, int> moves_;     // How often the operands of the call at each position have moved.
};

}  // namespace rushlight::core::cuda
