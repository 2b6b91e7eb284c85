// The entry points for streams and events.

#include <algorithm>

#include "tests/cuda/stand_in/driver/driver.h"

using namespace stand_in;

namespace {

/// Polling must end some time, so an event that is asked this often completes.
constexpr int queries_until_complete = 3;

Event& own_event(Driver& driver, CUevent handle) {
  Event& event = driver.events.at(handle);
  driver.current(event.context);
  return event;
}

Event& event_for_host(Driver& driver, CUevent handle) {
  Event& event = own_event(driver, handle);
  if (event.capture)
    event.capture->refuse(CUDA_ERROR_CAPTURED_EVENT, "the event was last recorded in a capture");
  driver.check_captures_allow_unsafe_call();
  return event;
}

/// Waiting for a captured event draws the stream into the capture.
void join_capture(Stream& stream, const Event& event) {
  Capture& capture = *event.capture;
  require(!capture.has_ended, CUDA_ERROR_CAPTURED_EVENT,
          "the event was last recorded in a capture that has ended");
  capture.check_is_valid();
  if (&stream == stream.context.legacy.get())
    capture.refuse(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, "the legacy stream cannot join a capture");
  if (stream.context.handle != event.context)
    capture.refuse(CUDA_ERROR_NOT_SUPPORTED, "a capture across contexts is not simulated");
  if (stream.capture && stream.capture != event.capture)
    stream.capture->refuse(CUDA_ERROR_STREAM_CAPTURE_MERGE, "the event is from another capture");
  stream.capture = event.capture;
  stream.context.note_busy(stream);
  for (const auto& [other, count] : event.progress)
    stream.progress[other] = std::max(stream.progress[other], count);
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return enter(__func__, [&](Driver& driver) {
    Context& context = driver.current();
    require(stream && flags <= CU_STREAM_NON_BLOCKING, CUDA_ERROR_INVALID_VALUE,
            "a null pointer or unknown flags");
    *stream = driver.streams.add(std::make_shared<Stream>(context, flags == CU_STREAM_DEFAULT));
  });
}

// Its queued work stays with the context.
CUresult cuStreamDestroy_v2(CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    const Stream& doomed = *driver.streams.at(stream);
    driver.current(doomed.context.handle);
    doomed.check_is_not_capturing("the stream is still capturing");
    driver.streams.live.erase(stream);
  });
}

CUresult cuStreamSynchronize(CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    driver.check_captures_allow_unsafe_call();
    queue.synchronize();
  });
}

// The event may be from another context or device.
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    const Event& awaited = driver.events.at(event);
    require(flags == 0, CUDA_ERROR_INVALID_VALUE, "external waits are not simulated");
    if (awaited.capture) return join_capture(queue, awaited);
    if (!queue.capture) return queue.submit({}, awaited.marker);
    if (awaited.marker.stream)
      queue.capture->refuse(CUDA_ERROR_STREAM_CAPTURE_ISOLATION,
                            "the event was recorded outside the capture");
  });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return enter(__func__, [&](Driver& driver) {
    Event created;
    created.context = driver.current().handle;
    require(event && flags <= 7, CUDA_ERROR_INVALID_VALUE, "a null pointer or unknown flags");
    *event = driver.events.add(std::move(created));
  });
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return enter(__func__, [&](Driver& driver) {
    Stream& queue = driver.stream(stream);
    Event& recorded = own_event(driver, event);
    if (queue.capture)
      queue.capture->check_is_valid();
    else
      queue.submit({});
    recorded = {recorded.context, queue.end(), 0, queue.capture, queue.progress};
  });
}

CUresult cuEventQuery(CUevent event) {
  bool is_complete = false;
  const CUresult result = enter(__func__, [&](Driver& driver) {
    Event& asked = event_for_host(driver, event);
    if (!asked.marker.is_reached() && ++asked.queries >= queries_until_complete) asked.marker.reach();
    driver.current();
    is_complete = asked.marker.is_reached();
  });
  return result == CUDA_SUCCESS && !is_complete ? CUDA_ERROR_NOT_READY : result;
}

CUresult cuEventSynchronize(CUevent event) {
  return enter(__func__, [&](Driver& driver) {
    event_for_host(driver, event).marker.reach();
    driver.current();
  });
}

CUresult cuEventDestroy_v2(CUevent event) {
  return enter(__func__, [&](Driver& driver) {
    own_event(driver, event);
    driver.events.live.erase(event);
  });
}
