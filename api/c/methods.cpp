#include "api/c/handles.h"
#include "api/library/bridge.h"

using namespace rushlight;
using namespace rushlight::c;

namespace {

const Method& method_of(const rushlight_method* handle) { return need(handle, "method").method; }

}  // namespace

rushlight_status rushlight_method_signature(const rushlight_method* method, rushlight_value** text) {
  return give_handle(text, [&] { return method_of(method).signature(); });
}

rushlight_status rushlight_method_graph(const rushlight_method* method, const char* stage,
                                        rushlight_value** text) {
  return give_handle(text, [&] { return method_of(method).graph(need_text(stage, "stage")); });
}

rushlight_status rushlight_prepare(const rushlight_method* method, rushlight_value* const* arguments,
                                   size_t count) {
  return guarded([&] { method_of(method).prepare(span_of(values_of(arguments, count, "arguments"))); });
}

rushlight_status rushlight_call(const rushlight_method* method, rushlight_value* const* arguments,
                                size_t count, rushlight_value** result) {
  const auto call = [&] { return method_of(method).call(span_of(values_of(arguments, count, "arguments"))); };
  return result != nullptr ? give_handle(result, call) : guarded(call);
}

rushlight_status rushlight_call_into(const rushlight_method* method, rushlight_value* const* arguments,
                                     size_t count, rushlight_value* const* outputs, size_t output_count) {
  return guarded([&] {
    core::SmallVector<Tensor, 8> tensors;
    in_thread_pool([&] {
      for (const Value& output : values_of(outputs, output_count, "outputs"))
        tensors.push_back(output.to_tensor());
    });
    method_of(method).call_into(span_of(values_of(arguments, count, "arguments")),
                                {tensors.data(), tensors.size()});
  });
}

rushlight_status rushlight_vjp(const rushlight_method* method, rushlight_value* const* arguments,
                               size_t count, const int64_t* inputs, size_t input_count,
                               rushlight_value** result, rushlight_recording** recording) {
  const auto work = [&] {
    rushlight_recording*& place = need(recording, "recording");
    const Span<int64_t> given = need_array(inputs, input_count, "inputs");
    std::optional<std::vector<int64_t>> positions;
    if (inputs != nullptr) positions.emplace(given.begin(), given.end());
    Recording made = method_of(method).vjp(span_of(values_of(arguments, count, "arguments")), positions);
    OwnedValue value = new_handle(made.result());
    place = new rushlight_recording{std::move(made)};
    if (result != nullptr) *result = value.release();
  };
  return guarded(work, result, recording);
}

rushlight_status rushlight_backward(const rushlight_recording* recording, rushlight_value* const* gradients,
                                    size_t count, rushlight_value** of_inputs,
                                    rushlight_value** of_parameters) {
  const auto work = [&] {
    rushlight_value*& place = need(of_inputs, "of_inputs");
    const Values seeds = values_of(gradients, count, "gradients");
    const Gradients found =
        need(recording, "recording").recording.backward(span_of(seeds), of_parameters != nullptr);
    OwnedValue inputs = new_handle(Value::list(found.inputs));
    if (of_parameters != nullptr) *of_parameters = new_handle(dict_of(found.parameters)).release();
    place = inputs.release();
  };
  return guarded(work, of_inputs, of_parameters);
}
