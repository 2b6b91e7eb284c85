#include "frontend/formats/torch_pickle.h"

#include <set>

#include "frontend/formats/byte_order.h"
#include "frontend/formats/encoded_tensors.h"
#include "frontend/formats/pickle.h"
#include "frontend/script/packed_types.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/operator.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/value/encodings.h"

namespace rushlight::core {
namespace {

/// The storages of quantized tensors, with the numbers of their dtypes.
constexpr int half_bytes = 16;
constexpr std::pair<std::string_view, int> quantized_storages[] = {{"torch.QInt8Storage", 12},
                                                                   {"torch.QUInt8Storage", 13},
                                                                   {"torch.QInt32Storage", 14},
                                                                   {"torch.QUInt4x2Storage", half_bytes}};

const Values& items_of(const Value& tuple, size_t at_least) {
  const Values& items = tuple.tuple().items();
  if (items.size() < at_least) fail("a record in it has {} fields instead of {}", items.size(), at_least);
  return items;
}

Shape shape_in(const Value& tuple) {
  Shape shape;
  for (const Value& item : tuple.tuple().items()) shape.push_back(item.integer());
  return shape;
}

Value fitted(const Value& value, const TypePtr& type, std::string_view what) {
  std::optional<Value> result = coerce(value, type);
  if (!result) fail("{:?} should be {} but is {}", what, to_string(*type), describe(value));
  return std::move(*result);
}

Value first_argument(const Value& arguments) { return items_of(arguments, 1)[0]; }

ViewFlags flags_in(const Value& metadata, DType dtype) {
  ViewFlags flags = ViewFlags::None;
  if (metadata.is_none()) return flags;
  if (metadata.dict().find("conj") != nullptr && is_complex(dtype)) flags = ViewFlags::Conjugate;
  if (metadata.dict().find("neg") == nullptr) return flags;
  if (category(dtype) < category(DType::F32))
    refuse("it holds a negative view of integers; call resolve_neg() before saving");
  return flags ^ ViewFlags::Negative;
}

/// The arguments are the storage, offset, sizes, strides, requires_grad, hooks and perhaps flags.
Value rebuild_tensor(const Value& arguments) {
  const Values& items = items_of(arguments, 4);
  const Tensor& whole = items[0].tensor();
  TensorRef tensor = Tensor::over(Ref(&whole.storage()),
                                  {whole.dtype(), shape_in(items[2]), shape_in(items[3])}, items[1].integer(),
                                  items.size() > 6 ? flags_in(items[6], whole.dtype()) : ViewFlags::None);
  tensor->is_marked =
      items.size() > 4 && identical(items[4], true) && category(whole.dtype()) >= category(DType::F32);
  return tensor;
}

/// The same for the newer dtypes, whose storage is plain bytes. The dtype follows the hooks.
Value rebuild_tensor_of_dtype(const Value& arguments) {
  Values items = items_of(arguments, 7);
  items[0] =
      Tensor::over(Ref(&items[0].tensor().storage()), {dtype_from_code(items[6].integer()), {0}, {1}}, 0);
  items.erase(items.begin() + 6);
  return rebuild_tensor(make_tuple_value(std::move(items)));
}

/// The arguments are the tensor, requires_grad and hooks.
Value rebuild_parameter(const Value& arguments) {
  const Values& items = items_of(arguments, 2);
  if (!items[0].is_tensor()) return items[0];
  Tensor& tensor = items[0].tensor();
  tensor.is_marked = identical(items[1], true) && category(tensor.dtype()) >= category(DType::F32);
  return items[0];
}

/// The arguments are a function's name, the class, the function's arguments, and the tensor's attributes.
/// Only a subclass that wraps other tensors has any use for those.
Value rebuild_with_attributes(const Value& arguments) {
  const Values& items = items_of(arguments, 3);
  if (items[0].string().ends_with("_v2")) return rebuild_tensor(items[2]);
  if (items[0].string().ends_with("_v3")) return rebuild_tensor_of_dtype(items[2]);
  const Dict& attributes = items_of(arguments, 4)[3].dict();
  auto inner = Ref<Dict>::make();
  for (size_t index = 0; const Value& value : attributes.values()) {
    const Value& name = attributes.keys()[index++];
    if (value.is_tensor() || value.is(Value::Tag::Dict)) inner->set(name.string(), value);
  }
  return inner;
}

/// A class or function that only describes a weight, which the exported graph has made unnecessary.
PickleGlobal ignored_global() {
  return {.call = [](const Value&) { return Value(); },
          .instantiate = [] { return Value(); },
          .build = [](const Value&, const Value&) { return Value(); }};
}

Value rebuild_complex(const Value& arguments) {
  const Values& parts = items_of(arguments, 2);
  return ComplexNumber{parts[0].real(), parts[1].real()};
}

Value rebuild_device(const Value& arguments) {
  return fitted(first_argument(arguments), Type::of(TypeKind::Device), "torch.device");
}

class TorchWorld {
 public:
  TorchWorld(ZipReader& zip, std::string folder, Program& program, const RunMethod& run_method)
      : zip_(zip),
        folder_(std::move(folder)),
        program_(program),
        run_method_(run_method),
        big_endian_(zip.contains("byteorder") && zip.text("byteorder").starts_with("big")) {}

  PickleGlobal find_global(const std::string& name) {
    if (name.starts_with("torch.ComplexHalf"))
      refuse("it is a model with complex32 tensors; save it with complex64 ones (it uses {:?})", name);
    if (std::optional<PickleGlobal> global = run_method_ ? find_for_archive(name) : find_for_export(name))
      return *std::move(global);
    if (name.starts_with("__torch__.")) return script_class(name);
    for (const DType dtype : all_dtypes) {
      if (name == fmt::format("torch.{}Storage", ir_name_of(dtype))) {
        return {.value = static_cast<int>(dtype)};
      }
    }
    if (name == "torch._utils._rebuild_tensor_v2") return {.value = name, .call = rebuild_tensor};
    if (name == "torch.Tensor") return {.value = name};
    if (name == "torch._tensor._rebuild_from_type_v2") return {.call = rebuild_with_attributes};
    if (name == "torch._utils._rebuild_parameter" || name == "torch._utils._rebuild_parameter_with_state")
      return {.call = rebuild_parameter};
    if (name == "builtins.complex") return {.call = rebuild_complex};
    if (name == "torch.device") return {.call = rebuild_device};
    if (name == "collections.OrderedDict") {
      return {.call = [](const Value&) { return Value(Ref<Dict>::make()); }};
    }
    if (name == "torch.jit._pickle.restore_type_tag") {
      return {.call = [this](const Value& arguments) { return restore_type(items_of(arguments, 2)); }};
    }
    for (const std::string_view element : {"int", "double", "bool", "tensor"}) {
      if (name == fmt::format("torch.jit._pickle.build_{}list", element)) return {.call = first_argument};
    }
    if (name.starts_with("torch.") && name.ends_with("Storage")) {
      refuse("it holds tensors of a dtype that is not supported ({:?}); convert them to float32 or int64",
             name);
    }
    refuse(
        "it refers to the Python object {:?}, which is no part of TorchScript; save it with torch.jit.save",
        name);
  }

  /// The id holds "storage", the dtype, the key, the device and the length. Returns a tensor over the whole
  /// storage.
  Value find_storage(const Value& id) {
    const Values& items = items_of(id, 5);
    if (items[3].string() == "meta") {
      refuse("its tensors are on the meta device and hold no data; save real weights");
    }
    const int64_t code = items[1].integer();
    const DType dtype = integers_of_quantized(code) ? *integers_of_quantized(code) : dtype_from_code(code);
    const std::string name = folder_ + items[2].string();
    Ref<Storage>& storage = storages_[name];
    if (!storage) {
      storage = Storage::allocate(zip_.size_of(name));
      zip_.read(name, storage->edit());
      if (big_endian_) swap_bytes(*storage, element_size(part_dtype(dtype)));
    }
    if (code == half_bytes) half_byte_storages_.insert(storage.get());
    return Tensor::over(storage, Layout::contiguous(dtype, {items[4].integer()}), 0);
  }

 private:
  std::optional<PickleGlobal> find_for_archive(const std::string& name) {
    if (const std::optional<NativeClass> native = find_native_class(name)) {
      return PickleGlobal{.instantiate = [] { return Value(); },
                          .build =
                              [this, name, restore = native->restore](const Value&, const Value& state) {
                                return restore_packed(name.substr(native_class_prefix.size()), restore,
                                                      state);
                              }};
    }
    for (const auto& [storage, code] : quantized_storages) {
      if (name == storage) return PickleGlobal{.value = code};
    }
    if (name.starts_with("torch.per_tensor_") || name.starts_with("torch.per_channel_"))
      return PickleGlobal{.value = name};
    if (name == "torch._utils._rebuild_qtensor")
      return PickleGlobal{
          .call = [this](const Value& arguments) { return rebuild_qtensor(items_of(arguments, 5)); }};
    if (name != "torch._utils._rebuild_sparse_tensor") return std::nullopt;
    program_.expect_sparse_tensors();
    return PickleGlobal{
        .call = [](const Value& arguments) { return Value(rebuild_sparse(items_of(arguments, 0))); }};
  }

  static std::optional<PickleGlobal> find_for_export(const std::string& name) {
    if (name == "torch.storage.UntypedStorage") return PickleGlobal{.value = static_cast<int>(DType::U8)};
    if (name == "torch._utils._rebuild_tensor_v3")
      return PickleGlobal{.value = name, .call = rebuild_tensor_of_dtype};
    if (name == "torch._utils._rebuild_wrapper_subclass") return PickleGlobal{.value = name};
    for (const DType dtype : all_dtypes) {
      if (name == fmt::format("torch.{}", name_of(dtype)))
        return PickleGlobal{.value = static_cast<int>(dtype)};
    }
    const bool is_sub_byte_dtype = name.starts_with("torch.int") || name.starts_with("torch.uint");
    if (name.starts_with("torchao.") || name == "torch.serialization._get_layout" || name == "torch.Size" ||
        is_sub_byte_dtype)
      return ignored_global();
    return std::nullopt;
  }

  /// The arguments are the storage, offset, sizes, strides and the quantizer's parameters.
  Value rebuild_qtensor(const Values& items) const {
    const Tensor& whole = items[0].tensor();
    const Value integers = half_byte_storages_.contains(&whole.storage())
                               ? unpack_half_bytes(whole, shape_in(items[2]))
                               : rebuild_tensor(make_tuple_value({items.begin(), items.begin() + 4}));
    return rebuild_quantized(integers.tensor(), items[4].tuple().items());
  }

  Value restore_packed(const std::string& name, std::string_view restore, const Value& state) const try {
    for (const Operator* op : find_operators(restore)) {
      std::vector<TypePtr> types;
      for (const Parameter& parameter : op->schema.parameters) types.push_back(parameter.type);
      if (const std::optional<Value> fitting = coerce(state, Type::tuple(std::move(types)))) {
        Values arguments = fitting->tuple().items();
        return run_method_(*op->body, span_of(arguments));
      }
    }
    fail("its state has no known form");
  } catch (const OutOfMemory&) {
    throw;
  } catch (const Error& error) {
    const std::string_view reason = error.what();
    fail("it holds a malformed {}: {}", name, reason.substr(0, reason.find('\n')));
  }

  /// Converts a container to its declared type before the pickle shares it, so that all references still see
  /// one container.
  Value restore_type(const Values& value_and_type) {
    const std::string& annotation = value_and_type[1].string();
    TypePtr& type = types_[annotation];
    if (!type) type = program_.parse_type(annotation);
    return fitted(value_and_type[0], type, "a container");
  }

  PickleGlobal script_class(const std::string& name) {
    const TypePtr type = program_.find_class(name);
    if (!type) fail("its code lacks the class {:?}; fetch or save the file again", name);
    if (!type->is(TypeKind::Class)) {
      return {.call = [type](const Value& value) { return fitted(value, type, type->name); }};
    }
    return {.instantiate = [type] { return Value(Ref<Object>::make(type, type->fields.size())); },
            .build =
                [this](const Value& object, const Value& state) {
                  build(object, state);
                  return object;
                }};
  }

  void build(const Value& self, const Value& state) {
    Object& object = self.object();
    const Type& type = *object.type();
    const Function* set_state = type.find_method("__setstate__");
    if (set_state != nullptr) run_set_state(*set_state, self, state);
    for (size_t slot = 0; slot < type.fields.size(); ++slot) {
      const Type::Field& field = type.fields[slot];
      const std::string name = type.name + "." + field.name;
      const Value* value = set_state != nullptr ? &object.get(slot) : state.dict().find(field.name);
      if (value == nullptr) fail("it has no value for the attribute {:?}", name);
      object.initialize(slot, fitted(*value, field.type, name));
    }
  }

  void run_set_state(const Function& method, const Value& self, const Value& state) {
    const std::vector<Parameter>& parameters = method.schema().parameters;
    if (parameters.size() != 2) {
      fail("__setstate__ of {} should take one argument", self.object().type()->name);
    }
    Value arguments[] = {self, fitted(state, parameters[1].type, "the state for __setstate__")};
    run_method_(method, arguments);
  }

  ZipReader& zip_;
  std::string folder_;
  Program& program_;
  const RunMethod& run_method_;
  bool big_endian_;
  std::map<std::string, Ref<Storage>> storages_;
  std::set<const Storage*> half_byte_storages_;
  std::map<std::string, TypePtr> types_;
};

}  // namespace

Value read_torch_pickle(std::string_view bytes, ZipReader& zip, const std::string& folder, Program& program,
                        const RunMethod& run_method) {
  TorchWorld world(zip, folder, program, run_method);
  return unpickle(bytes, {[&](const std::string& global) { return world.find_global(global); },
                          [&](const Value& id) { return world.find_storage(id); }});
}

}  // namespace rushlight::core
