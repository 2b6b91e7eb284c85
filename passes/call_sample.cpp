#include "passes/call_sample.h"

#include "runtime/value/state.h"

namespace rushlight::core {

CallSample CallSample::of(std::span<const Value> inputs, Context& context) {
  CallSample sample{{}, context.accelerator, {}};
  Tape* tape = context.tape;
  if (tape != nullptr) sample.tape = TapeSample{tape->is_enabled, tape->redraws_masks};
  const Value copies = outline_state(
      make_tuple_value({inputs.begin(), inputs.end()}), [&](Tensor& original, const Tensor& copy) {
        if (tape != nullptr && tape->state_of(original) == Tape::State::Computed)
          sample.tape->computed.insert(&copy);
      });
  sample.inputs = copies.tuple().items();
  return sample;
}

}  // namespace rushlight::core
