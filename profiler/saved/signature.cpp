#include "profiler/saved/signature.h"

#include <algorithm>

#include "passes/call_sample.h"
#include "profiler/saved/state_paths.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/state.h"

namespace rushlight::core {
namespace {

using Tag = Value::Tag;

constexpr int deepest_signature = 32;
/// One more item than partial evaluation looks into, so that a longer list still counts as too long.
constexpr size_t longest_list_in_signature = 257;

bool is_plain_key(const Value& key) { return key.is_number() || key.is(Tag::String); }

struct SignatureBuilder {
  Tape* tape;
  int budget = 100'000;

  ValueSignature signature(const Value& value, int depth) {
    if (depth > deepest_signature || --budget < 0) return {};
    ValueSignature made{value.tag()};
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
    for (size_t index = 0; index < std::min(children_of(value).size(), longest_list_in_signature); ++index) {
      if (value.is(Tag::Dict) && !is_plain_key(made.keys.emplace_back(value.dict().keys()[index]))) return {};
      made.items.push_back(signature(children_of(value)[index], depth + 1));
    }
    return made;
  }

  ValueSignature with_attributes(ValueSignature made, const Object& object, int depth) {
    if (!object.freeze) made.type_name = object.type()->name;
    for (size_t slot = 0; slot < object.slots().size(); ++slot) {
      if (object.is_frozen(slot) && !object.get(slot).is(Tag::Object)) continue;
      ValueSignature held = signature(object.get(slot), depth + 1);
      if (object.is_frozen(slot) && held.items.empty()) continue;
      made.keys.emplace_back(object.type()->fields[slot].name);
      made.items.push_back(std::move(held));
    }
    return made;
  }
};

void add_sizes(const ValueSignature& signature, std::vector<Value>& sizes) {
  if (signature.layout)
    sizes.insert(sizes.end(), signature.layout->sizes.begin(), signature.layout->sizes.end());
  for (const ValueSignature& item : signature.items) add_sizes(item, sizes);
}

void scrub(ValueSignature& signature, const StatePaths& paths, std::span<const Value> kept,
           bool is_in_a_list) {
  if (signature.identity != 0) signature.path = paths.path_of(std::exchange(signature.identity, 0));
  if (!signature.path) signature.offset = 0;
  const bool may_be_data = signature.tag == Tag::Float || signature.tag == Tag::String ||
                           (is_in_a_list && signature.tag != Tag::Device);
  if (may_be_data &&
      std::ranges::none_of(kept, [&](const Value& value) { return identical(value, signature.plain); }))
    signature.plain = {};
  for (ValueSignature& item : signature.items)
    scrub(item, paths, kept, is_in_a_list || signature.tag == Tag::List);
}

struct Rebuilder {
  StatePaths state;
  const std::function<TypePtr(std::string_view)>& find_class;
  CallSample& sample;
  uintptr_t next_address = Pool::buffer_alignment;

  Value rebuild(const ValueSignature& signature) {
    const Value own = signature.path ? state.find(*signature.path) : Value();
    if (!signature.plain.is_none()) return signature.plain;
    if (signature.tag == Tag::Tensor) return signature.layout ? tensor(signature, own) : TensorRef();
    if (signature.tag == Tag::Object) return object(signature, own);
    if (own.is(signature.tag)) return own;
    Values items;
    for (const ValueSignature& item : signature.items) items.push_back(rebuild(item));
    switch (signature.tag) {
      case Tag::Bool: return false;
      case Tag::Int: return 1;
      case Tag::Float: return 1.0;
      case Tag::Complex: return ComplexNumber{1, 0};
      case Tag::String: return "";
      case Tag::List: return make_list(std::move(items));
      case Tag::Tuple: {
        const TypePtr type = signature.type_name.empty() ? nullptr : class_of(signature);
        const bool is_enum = type && type->is(TypeKind::Enum);
        if (type && (type->is(TypeKind::Class) || items.size() != (is_enum ? 2 : type->parts.size())))
          fail("it does not fit {}", type->name);
        return make_tuple_value(std::move(items), type);
      }
      case Tag::Dict: {
        auto dict = Ref<Dict>::make();
        for (size_t index = 0; index < items.size(); ++index) dict->set(signature.keys[index], items[index]);
        return dict;
      }
      default: return {};
    }
  }

  TypePtr class_of(const ValueSignature& signature) const {
    TypePtr type = find_class(signature.type_name);
    if (!type) fail("there is no class {}", signature.type_name);
    return type;
  }

  TensorRef tensor(const ValueSignature& signature, const Value& own) {
    const Layout& layout = *signature.layout;
    Layout::contiguous(layout.dtype, layout.sizes);  // Fails for impossible sizes.
    if (own.is_tensor() && own.tensor().storage().freeze()) {
      if (own.tensor().layout() == layout && own.tensor().offset() == signature.offset)
        return TensorRef(&own.tensor());
      if (own.tensor().dtype() == layout.dtype)
        return Tensor::over(Ref(&own.tensor().storage()), layout, signature.offset);
    }
    const Reach reach = layout.reach();
    constexpr int64_t most_elements = int64_t{1} << 40;
    if (reach.high > most_elements || reach.low < -most_elements) fail("a tensor is too large");
    const size_t bytes = (reach.high - reach.low) * element_size(layout.dtype);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it is only compared, to tell that no two tensors overlap.
    auto* address = reinterpret_cast<void*>(std::exchange(next_address, next_address + bytes + 1));
    TensorRef made = Tensor::over(Storage::borrow(address, bytes, true), layout, -reach.low);
    made->is_marked = signature.gradient == Tape::State::Leaf;
    if (sample.tape && signature.gradient == Tape::State::Computed) sample.tape->computed.insert(made.get());
    return made;
  }

  Value object(const ValueSignature& signature, Value own) {
    if (!own.is(Tag::Object)) {
      const TypePtr type = class_of(signature);
      if (!type->is(TypeKind::Class)) fail("{} is no class", type->name);
      own = Ref<Object>::make(type, type->fields.size());
    }
    for (size_t index = 0; index < signature.items.size(); ++index) {
      const std::optional<size_t> slot = own.object().type()->find_field(signature.keys[index].string());
      const Value held = rebuild(signature.items[index]);
      // Frozen slots and frozen objects are skipped, so that an edited profile cannot make an object hold
      // itself.
      if (slot && !own.object().is_frozen(*slot) && !(signature.items[index].path && held.is(Tag::Object)))
        own.object().initialize(*slot, held);
    }
    return own;
  }
};

std::string joined(const std::vector<ValueSignature>& items, const Values& keys) {
  std::string text;
  for (size_t index = 0; index < items.size(); ++index)
    text += (index == 0 ? "" : ", ") + (keys.empty() ? "" : to_text(keys[index]) + ": ") +
            to_string(items[index]);
  return text;
}

}  // namespace

std::string to_string(const ValueSignature& signature) {
  if (!signature.plain.is_none()) return describe(signature.plain);
  const std::string name = !signature.path           ? signature.type_name
                           : signature.path->empty() ? "self"
                                                     : "self." + *signature.path;
  if (signature.layout) {
    return (name.empty() ? "" : name + " as ") + to_string(*signature.layout) +
           (signature.layout->is_contiguous() ? "" : " strides " + to_string(signature.layout->strides)) +
           (signature.gradient == Tape::State::Constant ? "" : " with a gradient");
  }
  if (signature.items.empty() && !name.empty()) return name;
  const std::string items = joined(signature.items, signature.keys);
  if (signature.tag == Tag::Tuple) return name + "(" + items + ")";
  if (signature.tag == Tag::List) return "[" + items + "]";
  if (signature.tag == Tag::Dict || signature.tag == Tag::Object) return name + "{" + items + "}";
  return std::string(signature.tag == Tag::Tensor ? "undefined" : name_of(signature.tag));
}

std::string to_string(const InputSignature& call) {
  return "(" + joined(call.inputs, {}) + (call.tape_mode == TapeMode::Disabled ? ") under no_grad" : ")");
}

InputSignature InputSignature::of(std::span<const Value> inputs, Context& context) {
  const Pool::Scope outlives_the_call(nullptr);
  InputSignature call{{}, tape_mode_of(context)};
  SignatureBuilder builder{context.tape};
  for (const Value& input : inputs) call.inputs.push_back(builder.signature(input, 0));
  return call;
}

InputSignature InputSignature::for_saving(const StatePaths& paths, std::span<const Value> assumed) const {
  InputSignature call = *this;
  std::vector<Value> kept(assumed.begin(), assumed.end());
  for (const ValueSignature& input : inputs) add_sizes(input, kept);
  for (ValueSignature& input : call.inputs) scrub(input, paths, kept, false);
  return call;
}

CallSample InputSignature::sample(const Value& root,
                                  const std::function<TypePtr(std::string_view)>& find_class,
                                  Context& context, bool redraws_masks) const {
  CallSample made = CallSample::of({&root, 1}, context);
  if (tape_mode != TapeMode::Absent) made.tape = TapeSample{tape_mode == TapeMode::Enabled, redraws_masks};
  Rebuilder rebuilder{StatePaths(made.inputs[0]), find_class, made};
  made.inputs.clear();
  for (const ValueSignature& input : inputs) made.inputs.push_back(rebuilder.rebuild(input));
  return made;
}

}  // namespace rushlight::core
