// The entry points for capture and graphs.

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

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
    *graph = driver.graphs.add(std::make_shared<Graph>(std::move(capture->graph)));
  });
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return enter(__func__, [&](Driver& driver) {
    const std::shared_ptr<const Graph>& source = driver.graphs.at(graph);
    driver.current(source->context);
    require(executable && flags <= 1, CUDA_ERROR_INVALID_VALUE,
            "a null pointer or flags that are not simulated");
    *executable = driver.executables.add({source, {}});
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    ExecutableGraph& launched = driver.executables.at(executable);
    driver.current(launched.graph->context);
    queue.check_is_not_capturing("the launch of a graph cannot be captured");
    for (const CUmodule module : launched.graph->modules) {
      require(driver.modules.live.contains(module), CUDA_ERROR_INVALID_HANDLE,
              "the module of one of the graph's kernels has been unloaded");
    }
    const auto replay = [graph = launched.graph] {
      for (const Work& node : graph->nodes) node();
    };
    // Launches of one executable graph never overlap, whatever their streams.
    queue.submit(replay, launched.last_launch);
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
    driver.current(driver.graphs.at(graph)->context);
    driver.graphs.live.erase(graph);
  });
}
