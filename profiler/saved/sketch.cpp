#include "profiler/saved/sketch.h"

#include <algorithm>

#include "profiler/saved/state_paths.h"
#include "runtime/profile/call_sample.h"
#include "runtime/value/state.h"
#include "runtime/value/text.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

constexpr int deepest_sketch = 32;
/// One more than the compiler looks into.
constexpr size_t longest_sketched_list = 257;

bool is_plain_key(const Value& key) { return key.is_number() || key.is(Tag::String); }

struct Sketcher {
  Tape* tape;
  int budget = 100'000;

  Sketch sketch(const Value& value, int depth) {
    if (depth > deepest_sketch || --budget < 0) return {};
    Sketch made{value.tag()};
    if (const Freeze* freeze = freeze_of(value)) made.identity = freeze->identity;
    if (is_plain_key(value) || value.is(Tag::Device)) made.plain = value;
    if (value.is_tensor()) {
      made.layout = value.tensor().layout();
      if (made.identity != 0) made.offset = value.tensor().offset();
      if (tape != nullptr) made.gradient = tape->state_of(value.tensor());
    }
    if (value.is(Tag::Object)) return with_attributes(std::move(made), value.object(), depth);
    if (made.identity != 0) return made;
    if (value.is(Tag::Tuple) && value.tuple().type()) made.type_name = value.tuple().type()->name;
    for (size_t index = 0; index < std::min(children_of(value).size(), longest_sketched_list); ++index) {
      if (value.is(Tag::Dict) && !is_plain_key(made.keys.emplace_back(value.dict().keys()[index]))) return {};
      made.items.push_back(sketch(children_of(value)[index], depth + 1));
    }
    return made;
  }

  Sketch with_attributes(Sketch made, const Object& object, int depth) {
    if (!object.freeze) made.type_name = object.type()->name;
    for (size_t slot = 0; slot < object.slots().size(); ++slot) {
      if (object.is_frozen(slot) && !object.get(slot).is(Tag::Object)) continue;
      Sketch held = sketch(object.get(slot), depth + 1);
      if (object.is_frozen(slot) && held.items.empty()) continue;
      made.keys.emplace_back(object.type()->fields[slot].name);
      made.items.push_back(std::move(held));
    }
    return made;
  }
};

void add_sizes(const Sketch& sketch, std::vector<Value>& sizes) {
  if (sketch.layout) sizes.insert(sizes.end(), sketch.layout->sizes.begin(), sketch.layout->sizes.end());
  for (const Sketch& item : sketch.items) add_sizes(item, sizes);
}

void scrub(Sketch& sketch, const StatePaths& paths, std::span<const Value> kept, bool is_in_a_list) {
  if (sketch.identity != 0) sketch.path = paths.path_of(std::exchange(sketch.identity, 0));
  if (!sketch.path) sketch.offset = 0;
  const bool may_be_data =
      sketch.tag == Tag::Float || sketch.tag == Tag::String || (is_in_a_list && sketch.tag != Tag::Device);
  if (may_be_data &&
      std::ranges::none_of(kept, [&](const Value& value) { return identical(value, sketch.plain); }))
    sketch.plain = {};
  for (Sketch& item : sketch.items) scrub(item, paths, kept, is_in_a_list || sketch.tag == Tag::List);
}

struct Rebuilder {
  StatePaths state;
  const std::function<TypePtr(std::string_view)>& find_class;
  CallSample& sample;
  uintptr_t next_address = Pool::buffer_alignment;

  Value rebuild(const Sketch& sketch) {
    const Value own = sketch.path ? state.find(*sketch.path) : Value();
    if (!sketch.plain.is_none()) return sketch.plain;
    if (sketch.tag == Tag::Tensor) return sketch.layout ? tensor(sketch, own) : TensorRef();
    if (sketch.tag == Tag::Object) return object(sketch, own);
    if (own.is(sketch.tag)) return own;
    Values items;
    for (const Sketch& item : sketch.items) items.push_back(rebuild(item));
    switch (sketch.tag) {
      case Tag::Bool: return false;
      case Tag::Int: return 1;
      case Tag::Float: return 1.0;
      case Tag::Complex: return ComplexNumber{1, 0};
      case Tag::String: return "";
      case Tag::List: return make_list(std::move(items));
      case Tag::Tuple: {
        const TypePtr type = sketch.type_name.empty() ? nullptr : class_of(sketch);
        const bool is_enum = type && type->is(TypeKind::Enum);
        if (type && (type->is(TypeKind::Class) || items.size() != (is_enum ? 2 : type->parts.size())))
          fail("it does not fit {}", type->name);
        return make_tuple_value(std::move(items), type);
      }
      case Tag::Dict: {
        auto dict = Ref<Dict>::make();
        for (size_t index = 0; index < items.size(); ++index) dict->set(sketch.keys[index], items[index]);
        return dict;
      }
      default: return {};
    }
  }

  TypePtr class_of(const Sketch& sketch) const {
    TypePtr type = find_class(sketch.type_name);
    if (!type) fail("there is no class {}", sketch.type_name);
    return type;
  }

  TensorRef tensor(const Sketch& sketch, const Value& own) {
    const Layout& layout = *sketch.layout;
    Layout::contiguous(layout.dtype, layout.sizes);  // Fails for impossible sizes.
    if (own.is_tensor() && own.tensor().storage().freeze()) {
      if (own.tensor().layout() == layout && own.tensor().offset() == sketch.offset)
        return TensorRef(&own.tensor());
      if (own.tensor().dtype() == layout.dtype)
        return Tensor::over(Ref(&own.tensor().storage()), layout, sketch.offset);
    }
    const Reach reach = layout.reach();
    constexpr int64_t most_elements = int64_t{1} << 40;
    if (reach.high > most_elements || reach.low < -most_elements) fail("a tensor is too large");
    const size_t bytes = (reach.high - reach.low) * element_size(layout.dtype);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compared, to tell that no two tensors overlap.
    auto* address = reinterpret_cast<void*>(std::exchange(next_address, next_address + bytes + 1));
    TensorRef made = Tensor::over(Storage::borrow(address, bytes, true), layout, -reach.low);
    made->is_marked = sketch.gradient == Tape::State::Leaf;
    if (sample.tape && sketch.gradient == Tape::State::Computed) sample.tape->computed.insert(made.get());
    return made;
  }

  Value object(const Sketch& sketch, Value own) {
    if (!own.is(Tag::Object)) {
      const TypePtr type = class_of(sketch);
      if (!type->is(TypeKind::Class)) fail("{} is no class", type->name);
      own = Ref<Object>::make(type, type->fields.size());
    }
    for (size_t index = 0; index < sketch.items.size(); ++index) {
      const std::optional<size_t> slot = own.object().type()->find_field(sketch.keys[index].string());
      const Value held = rebuild(sketch.items[index]);
      // No frozen object is ever assigned, so none comes to hold itself.
      if (slot && !own.object().is_frozen(*slot) && !(sketch.items[index].path && held.is(Tag::Object)))
        own.object().initialize(*slot, held);
    }
    return own;
  }
};

std::string joined(const std::vector<Sketch>& items, const Values& keys) {
  std::string text;
  for (size_t index = 0; index < items.size(); ++index)
    text += (index == 0 ? "" : ", ") + (keys.empty() ? "" : to_text(keys[index]) + ": ") +
            to_string(items[index]);
  return text;
}

}  // namespace

std::string to_string(const Sketch& sketch) {
  if (!sketch.plain.is_none()) return describe(sketch.plain);
  const std::string name = !sketch.path           ? sketch.type_name
                           : sketch.path->empty() ? "self"
                                                  : "self." + *sketch.path;
  if (sketch.layout) {
    return (name.empty() ? "" : name + " as ") + to_string(*sketch.layout) +
           (sketch.layout->is_contiguous() ? "" : " strides " + to_string(sketch.layout->strides)) +
           (sketch.gradient == Tape::State::Constant ? "" : " with a gradient");
  }
  if (sketch.items.empty() && !name.empty()) return name;
  const std::string items = joined(sketch.items, sketch.keys);
  if (sketch.tag == Tag::Tuple) return name + "(" + items + ")";
  if (sketch.tag == Tag::List) return "[" + items + "]";
  if (sketch.tag == Tag::Dict || sketch.tag == Tag::Object) return name + "{" + items + "}";
  return std::string(sketch.tag == Tag::Tensor ? "undefined" : name_of(sketch.tag));
}

std::string to_string(const CallSketch& call) {
  return "(" + joined(call.inputs, {}) + (call.tape_mode == TapeMode::Disabled ? ") under no_grad" : ")");
}

CallSketch CallSketch::of(std::span<const Value> inputs, Context& context) {
  const Pool::Scope outlives_the_call(nullptr);
  CallSketch call{{}, tape_mode_of(context)};
  Sketcher sketcher{context.tape};
  for (const Value& input : inputs) call.inputs.push_back(sketcher.sketch(input, 0));
  return call;
}

CallSketch CallSketch::for_saving(const StatePaths& paths, std::span<const Value> assumed) const {
  CallSketch call = *this;
  std::vector<Value> kept(assumed.begin(), assumed.end());
  for (const Sketch& input : inputs) add_sizes(input, kept);
  for (Sketch& input : call.inputs) scrub(input, paths, kept, false);
  return call;
}

CallSample CallSketch::sample(const Value& root, const std::function<TypePtr(std::string_view)>& find_class,
                              Context& context, bool redraws_masks) const {
  CallSample made = CallSample::of({&root, 1}, context);
  if (tape_mode != TapeMode::Absent) made.tape = TapeSample{tape_mode == TapeMode::Enabled, redraws_masks};
  Rebuilder rebuilder{StatePaths(made.inputs[0]), find_class, made};
  made.inputs.clear();
  for (const Sketch& input : inputs) made.inputs.push_back(rebuilder.rebuild(input));
  return made;
}

}  // namespace rushlight::core
