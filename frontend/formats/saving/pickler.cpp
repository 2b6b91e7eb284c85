#include "frontend/formats/saving/pickler.h"

#include <algorithm>
#include <unordered_map>

#include "frontend/script/packed_types.h"
#include "runtime/ir/nesting.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/ir/typing.h"
#include "runtime/value/containers.h"

namespace rushlight::core {
namespace {

/// The opcodes of protocol 2 that are written here.
namespace opcode {
constexpr char mark = '(', stop = '.', none = 'N', yes = '\x88', no = '\x89', int32 = 'J', long_int = '\x8a',
               real = 'G', text = 'X', tuple = 't', empty_list = ']', appends = 'e', empty_dict = '}',
               set_items = 'u', global = 'c', reduce = 'R', new_object = '\x81', build = 'b',
               persistent = 'Q', put = 'r', get = 'j';
}

/// The type that a value has where `declared` is expected. PyTorch keeps it with each container.
TypePtr narrowed(const Value& value, const TypePtr& declared) {
  for (const TypePtr& member : members_of(declared)) {
    if (!member->is(TypeKind::Any) && conforms(value, *member)) return member;
  }
  return map_leaves(type_of(value), [](const TypePtr& leaf) {
    return leaf->is(TypeKind::Never) || leaf->is(TypeKind::Tensor) ? Type::of(TypeKind::Tensor) : leaf;
  });
}

/// Such a tuple stands for one of libtorch's C++ objects, whose pickled state it no longer is.
bool is_packed(const TypePtr& type) { return type && type->name.starts_with(native_class_prefix); }

/// As PyTorch's parser of types spells it.
std::string annotation_of(const TypePtr& type) {
  return to_string(*map_leaves(type, [](const TypePtr& leaf) -> TypePtr {
    if (!leaf->is(TypeKind::Scalar)) return leaf;
    auto number = std::make_shared<Type>(*leaf);
    number->name = "number";
    return number;
  }));
}

class Pickler {
 public:
  explicit Pickler(const GetState& get_state) : get_state_(get_state) {}

  Pickled run(const Value& root) {
    out_ = "\x80\x02";
    write(root, Type::of(TypeKind::Any));
    out_ += opcode::stop;
    return {std::move(out_), std::move(storages_)};
  }

 private:
  void write_bytes(uint64_t word, int count) {
    for (int index = 0; index < count; ++index) out_ += static_cast<char>(word >> (8 * index));
  }

  void write_int(int64_t number) {
    const bool is_short = std::in_range<int32_t>(number);
    out_ += is_short ? std::string{opcode::int32} : std::string{opcode::long_int, 8};
    write_bytes(number, is_short ? 4 : 8);
  }

  void write_real(double number) {
    out_ += opcode::real;
    write_bytes(__builtin_bswap64(std::bit_cast<uint64_t>(number)), 8);
  }

  void write_text(std::string_view text) {
    if (!std::in_range<uint32_t>(text.size()))
      refuse("a string of {} bytes is too long to save", text.size());
    out_ += opcode::text;
    write_bytes(text.size(), 4);
    out_ += text;
  }

  void write_global(std::string_view name) {
    const size_t dot = name.rfind('.');
    out_ += fmt::format("{}{}\n{}\n", opcode::global, name.substr(0, dot), name.substr(dot + 1));
  }

  void write_tuple(const std::function<void()>& write_items) {
    out_ += opcode::mark;
    write_items();
    out_ += opcode::tuple;
  }

  void write_call(std::string_view function, const std::function<void()>& write_arguments) {
    write_global(function);
    write_tuple(write_arguments);
    out_ += opcode::reduce;
  }

  void write_storage(Storage& storage, DType dtype) {
    const auto [known, is_new] = keys_.try_emplace(&storage, storages_.size(), dtype);
    if (is_new) storages_.emplace_back(&storage);
    const auto [key, first_dtype] = known->second;
    if (first_dtype != dtype)
      refuse("two of its tensors see one storage as {} and as {}; clone one", name_of(first_dtype),
             name_of(dtype));
    if (is_float8(dtype) || (is_unsigned(dtype) && dtype != DType::U8))
      refuse("it holds a {} tensor, which a TorchScript archive cannot", name_of(dtype));
    write_tuple([&, key = key] {
      write_text("storage");
      write_global(fmt::format("torch.{}Storage", ir_name_of(dtype)));
      write_text(std::to_string(key));
      write_text("cpu");
      write_int(static_cast<int64_t>(storage.size()) / element_size(dtype));
    });
    out_ += opcode::persistent;
  }

  void write_tensor(const Value& value) {
    if (!value.is_tensor()) refuse("it holds an undefined tensor, which an archive cannot");
    const Tensor& tensor = value.tensor();
    if (std::ranges::any_of(tensor.strides(), [](int64_t stride) { return stride < 0; }))
      refuse("it holds a tensor with a negative stride, which PyTorch lacks; pass the model a copy");
    if (tensor.is_encoded()) refuse("it holds a quantized, sparse or nested tensor");
    write_call("torch._utils._rebuild_tensor_v2", [&] {
      write_storage(tensor.storage(), tensor.dtype());
      write_int(tensor.offset());
      for (const Shape* numbers : {&tensor.sizes(), &tensor.strides()}) {
        write_tuple([&] { std::ranges::for_each(*numbers, [&](int64_t number) { write_int(number); }); });
      }
      out_ += tensor.is_marked ? opcode::yes : opcode::no;
      write_call("collections.OrderedDict", [] {});
      if (tensor.has_flags()) write_flags(tensor.flags());
    });
  }

  void write_flags(ViewFlags flags) {
    out_ += {opcode::empty_dict, opcode::mark};
    for (const auto& [flag, name] : {std::pair(ViewFlags::Conjugate, "conj"), {ViewFlags::Negative, "neg"}}) {
      if (!has_flag(flags, flag)) continue;
      write_text(name);
      out_ += opcode::yes;
    }
    out_ += opcode::set_items;
  }

  void write_tuple_or_enum(const Value& value, const TypePtr& declared) {
    const Values& items = value.tuple().items();
    const TypePtr type = narrowed(value, declared);
    if (is_packed(type) || is_packed(value.tuple().type()))
      refuse("it holds the packed parameters of a quantized or mobile layer");
    if (type->is(TypeKind::Enum)) {
      write_global(type->name);
      write(items[1], type->parts[1]);
      out_ += opcode::reduce;
      return;
    }
    write_tuple([&] {
      for (size_t index = 0; index < items.size(); ++index) write(items[index], type->parts[index]);
    });
  }

  void write_container(const Value& value, const TypePtr& declared) {
    const TypePtr type = narrowed(value, declared);
    const bool is_dict = value.is(Value::Tag::Dict);
    write_call("torch.jit._pickle.restore_type_tag", [&] {
      out_ += {is_dict ? opcode::empty_dict : opcode::empty_list, opcode::mark};
      for (size_t index = 0; const Value& item : children_of(value)) {
        if (is_dict) write(value.dict().keys()[index++], type->parts[0]);
        write(item, type->parts.back());
      }
      out_ += is_dict ? opcode::set_items : opcode::appends;
      write_text(annotation_of(type));
    });
  }

  void write_object(const Value& value) {
    const Type& type = *value.object().type();
    const Function* get_state = type.find_method("__getstate__");
    if (get_state == nullptr && type.find_method("__setstate__") != nullptr)
      refuse("it holds an object of the class {}, which cannot be saved", type.name);
    write_global(type.name);
    write_tuple([] {});
    out_ += opcode::new_object;
    if (get_state != nullptr) {
      write(get_state_(*get_state, value), result_of(get_state->schema()));
    } else {
      out_ += {opcode::empty_dict, opcode::mark};
      for (size_t slot = 0; const Type::Field& field : type.fields) {
        write_text(field.name);
        write(value.object().get(slot++), field.type);
      }
      out_ += opcode::set_items;
    }
    out_ += opcode::build;
  }

  void write_anew(const Value& value, const TypePtr& declared) {
    using enum Value::Tag;
    const Nesting nesting;
    switch (value.tag()) {
      case Bool: out_ += value.boolean() ? opcode::yes : opcode::no; return;
      case Int: return write_int(value.integer());
      case Float: return write_real(value.real());
      case String: return write_text(value.string());
      case Device: return write_call("torch.device", [&] { write_text(to_text(value)); });
      case Complex:
        return write_call("builtins.complex", [&] {
          write_real(value.complex().real);
          write_real(value.complex().imag);
        });
      case Tensor: return write_tensor(value);
      case Tuple: return write_tuple_or_enum(value, declared);
      case List:
      case Dict: return write_container(value, declared);
      case Object: return write_object(value);
      default: out_ += opcode::none;
    }
  }

  void write(const Value& value, const TypePtr& declared) {
    if (value.counted() == nullptr) return write_anew(value, declared);
    if (const auto known = memo_.find(value.counted()); known != memo_.end()) {
      out_ += opcode::get;
      return write_bytes(known->second, 4);
    }
    write_anew(value, declared);
    out_ += opcode::put;
    write_bytes(memo_[value.counted()] = written_.size(), 4);
    written_.push_back(value);
  }

  const GetState& get_state_;
  std::string out_;
  std::vector<Ref<Storage>> storages_;
  std::unordered_map<const Storage*, std::pair<size_t, DType>> keys_;
  std::unordered_map<const Counted*, size_t> memo_;
  std::vector<Value> written_;  // Keeps the results of `__getstate__`, whose addresses are in the memo.
};

}  // namespace

Pickled pickle_for_torchscript(const Value& root, const GetState& get_state) {
  return Pickler(get_state).run(root);
}

}  // namespace rushlight::core
