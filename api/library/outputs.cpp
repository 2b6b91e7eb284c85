#include "api/library/outputs.h"

#include <algorithm>

#include "api/instance/map_leaves.h"
#include "api/library/bridge.h"
#include "operators/elementwise/copy.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight {
namespace {

using Tensors = core::SmallVector<Tensor, 8>;

void gather(const core::Value& value, Tensors& tensors) {
  if (value.is_tensor()) {
    tensors.push_back(Bridge::wrap(value).to_tensor().cpu());
  } else if (is_container(value)) {
    const core::Nesting nesting;
    for (const core::Value& item : children_of(value)) gather(item, tensors);
  } else if (!value.is_none()) {
    core::fail("only tensors go to outputs, but the result holds {}; take it from a plain call",
               describe(value));
  }
}

void check_fit(const core::Tensor& source, const core::Tensor& output, size_t index) {
  const core::Storage& memory = output.storage();
  if (memory.device())
    core::fail("output {} is on a GPU; pass it as an argument for the model to write to", index);
  if (memory.is_borrowed() && !memory.is_plainly_writable())
    core::fail("output {} borrows read-only memory", index);
  if (source.dtype() != output.dtype() || source.sizes() != output.sizes()) {
    core::fail("output {} is {}, but it must be {}", index, to_string(output.layout()),
               to_string(source.layout()));
  }
  core::check_copy(output.layout(), source.layout());
}

}  // namespace

void write_outputs(const Value& result, Span<Tensor> outputs) {
  in_thread_pool([&] {
    Tensors sources;
    gather(Bridge::inside(result), sources);
    if (sources.size() != outputs.size()) {
      core::fail("the result has {} tensors, but {} outputs were given", sources.size(), outputs.size());
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      const core::Tensor& source = Bridge::inside(sources[i]);
      check_fit(source, Bridge::inside(outputs[i]), i);
      // It may be a view of an argument whose memory serves as an earlier output.
      const auto overwrites_it = [&](const Tensor& output) {
        return Bridge::inside(output).may_overlap(source);
      };
      if (std::any_of(outputs.begin(), outputs.begin() + i, overwrites_it)) sources[i] = sources[i].clone();
    }
    for (size_t i = 0; i < sources.size(); ++i) {
      core::copy_elements(Bridge::inside(outputs[i]), Bridge::inside(sources[i]));
    }
  });
}

}  // namespace rushlight
