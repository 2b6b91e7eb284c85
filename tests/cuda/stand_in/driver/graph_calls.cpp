// The entry points for capture and graphs.

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

Work all_of(std::shared_ptr<const Graph> graph) {
  return [graph = std::move(graph)] {
    for (const Work& node : graph->nodes) node();
  };
}

CUgraphNode append(Driver& driver, CUgraph handle, const CUgraphNode* dependencies, size_t count, Work work,
                   bool is_kernel) {
  Graph& graph = driver.graphs.at(handle);
  driver.current(graph.context);
  const auto is_last = [&](const GraphNode& node) {
    return node.graph == handle && node.position + 1 == graph.nodes.size();
  };
  require(
      graph.nodes.empty() ? count == 0 : count == 1 && is_last(driver.graph_nodes.at(pointee(dependencies))),
      CUDA_ERROR_INVALID_VALUE, "a node must depend on the one before it, and on no other");
  graph.nodes.push_back(std::move(work));
  return driver.graph_nodes.add({handle, graph.nodes.size() - 1, is_kernel});
}

}  // namespace

CUresult cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode) {
  return enter(__func__, [&](Driver& driver) {
    Stream& origin = driver.stream(stream);
    require(mode >= CU_STREAM_CAPTURE_MODE_GLOBAL && mode <= CU_STREAM_CAPTURE_MODE_RELAXED,
            CUDA_ERROR_INVALID_VALUE, "an unknown mode");
    require(&origin != origin.context.legacy.get(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED,
            "the legacy stream cannot capture");
    require(!origin.capture, CUDA_ERROR_ILLEGAL_STATE, "the stream is already capturing");
    origin.capture = driver.captures.emplace_back(std::make_shared<Capture>());
    origin.capture->origin = &origin;
    origin.capture->mode = mode;
    origin.capture->thread = this_thread();
    origin.capture->graph.context = origin.context.handle;
    origin.context.note_busy(origin);
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  return enter(__func__, [&](Driver& driver) {
    Stream& origin = driver.stream(stream);
    pointee(graph) = nullptr;
    const std::shared_ptr<Capture> capture = origin.capture;
    require(capture != nullptr, CUDA_ERROR_ILLEGAL_STATE, "the stream is not capturing");
    if (capture->origin != &origin)
      capture->refuse(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "the capture began in another stream");
    if (capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED && capture->thread != this_thread()) {
      capture->refuse(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, "the capture began in another thread");
    }
    const bool is_joined = origin.progress == capture->recorded;
    for (const std::shared_ptr<Stream>& member : origin.context.busy) {
      if (member->capture != capture) continue;
      member->capture.reset();
      member->progress.clear();
    }
    capture->has_ended = true;
    std::erase(driver.captures, capture);
    capture->check_is_valid();
    require(is_joined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED,
            "another stream has captured work that this one did not wait for");
    *graph = driver.graphs.add(std::move(capture->graph));
  });
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) {
  return enter(__func__, [&](Driver& driver) {
    const Capture* capture = driver.stream(stream).capture.get();
    pointee(status) = !capture                  ? CU_STREAM_CAPTURE_STATUS_NONE
                      : capture->is_invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                : CU_STREAM_CAPTURE_STATUS_ACTIVE;
  });
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  return enter(__func__,
               [&](Driver& driver) { std::swap(pointee(mode), driver.capture_modes[this_thread()]); });
}

CUresult cuGraphCreate(CUgraph* graph, unsigned flags) {
  return enter(__func__, [&](Driver& driver) {
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    pointee(graph) = driver.graphs.add({driver.current().handle, {}});
  });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return enter(__func__, [&](Driver& driver) {
    pointee(node) = append(driver, graph, dependencies, count, prepare_launch(driver, pointee(kernel)), true);
  });
}

CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* dependencies,
                                  size_t count, CUgraph child) {
  return enter(__func__, [&](Driver& driver) {
    const auto copy = std::make_shared<Graph>(driver.graphs.at(child));
    pointee(node) = append(driver, graph, dependencies, count, all_of(copy), false);
  });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* kernel) {
  return enter(__func__, [&](Driver& driver) {
    ExecutableGraph& updated = driver.executables.at(executable);
    const GraphNode& place = driver.graph_nodes.at(node);
    require(place.graph == updated.source && place.is_kernel, CUDA_ERROR_INVALID_VALUE,
            "the node is of another graph or kind");
    if (updated.graph.use_count() > 1) updated.graph = std::make_shared<Graph>(*updated.graph);
    updated.graph->nodes.at(place.position) = prepare_launch(driver, pointee(kernel));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return enter(__func__, [&](Driver& driver) {
    const Graph& source = driver.graphs.at(graph);
    driver.current(source.context);
    require(executable && flags <= 1, CUDA_ERROR_INVALID_VALUE,
            "a null pointer or flags that are not simulated");
    *executable = driver.executables.add({graph, std::make_shared<Graph>(source), {}});
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    ExecutableGraph& launched = driver.executables.at(executable);
    driver.current(launched.graph->context);
    queue.check_is_not_capturing("the launch of a graph cannot be captured");
    // Launches of one executable graph never overlap, whatever their streams.
    queue.submit(all_of(launched.graph), launched.last_launch);
    launched.last_launch = queue.end();
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return enter(__func__, [&](Driver& driver) {
    driver.current(driver.executables.at(executable).graph->context);
    driver.executables.live.erase(executable);
  });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return enter(__func__, [&](Driver& driver) {
    driver.current(driver.graphs.at(graph).context);
    std::erase_if(driver.graph_nodes.live, [&](const auto& entry) { return entry.second.graph == graph; });
    driver.graphs.live.erase(graph);
  });
}
