#include "frontend/formats/torch_pickle.h"

#include "frontend/formats/byte_order.h"
#include "frontend/formats/pickle.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

constexpr std::string_view quantized = "a quantized model; save the float model instead";

/// The beginnings of names that real files hold and that Rushlight cannot load.
/// The program itself refuses libtorch's native classes.
constexpr std::pair<std::string_view, std::string_view> refused_names[] = {
    {"torch._utils._rebuild_qtensor", quantized},
    {"torch.QInt", quantized},
    {"torch.QUInt", quantized},
    {"torch._utils._rebuild_sparse", "a model with sparse tensors; save it with dense ones"},
    {"torch.ComplexHalf", "a model with complex32 tensors; save it with complex64 ones"},
};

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

/// The arguments are the tensor, requires_grad and hooks.
Value rebuild_parameter(const Value& arguments) {
  const Values& items = items_of(arguments, 2);
  Tensor& tensor = items[0].tensor();
  tensor.is_marked = identical(items[1], true) && category(tensor.dtype()) >= category(DType::F32);
  return items[0];
}

/// The arguments are a function, the class, the function's arguments, and attributes that mean nothing here.
Value rebuild_with_attributes(const Value& arguments) { return rebuild_tensor(items_of(arguments, 3)[2]); }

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
    for (const auto& [start, what] : refused_names) {
      if (name.starts_with(start)) refuse("it is {} (it uses {:?})", what, name);
    }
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
    const DType dtype = dtype_from_code(items[1].integer());
    const std::string name = folder_ + items[2].string();
    Ref<Storage>& storage = storages_[name];
    if (!storage) {
      storage = Storage::allocate(zip_.size_of(name));
      zip_.read(name, storage->edit());
      if (big_endian_) swap_bytes(*storage, element_size(part_dtype(dtype)));
    }
    return Tensor::over(storage, Layout::contiguous(dtype, {items[4].integer()}), 0);
  }

 private:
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
            .build = [this](const Value& object, const Value& state) { build(object, state); }};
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
