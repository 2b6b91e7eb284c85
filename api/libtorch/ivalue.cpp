#include "api/libtorch/access.h"

namespace rushlight::libtorch {
namespace {

const char* name_of(Value::Kind kind) {
  constexpr const char* names[] = {"None",        "Bool",        "Int",    "Double",
                                   "Device",      "Tensor",      "String", "Tuple",
                                   "GenericList", "GenericDict", "Object", "ComplexDouble"};
  return names[static_cast<size_t>(kind)];
}

Value number_of(const Scalar& number) {
  if (number.isFloatingPoint()) return number.toDouble();
  if (number.isIntegral()) return number.toLong();
  return number.isBoolean() ? Value(number.toBool())
                            : eager::complex_value(number.to<std::complex<double>>());
}

}  // namespace

using detail::Access;
using detail::translated;

IValue::IValue() noexcept = default;
IValue::IValue(const IValue& other) noexcept = default;
IValue::IValue(IValue&& other) noexcept = default;
IValue::~IValue() = default;

IValue& IValue::operator=(IValue other) noexcept {
  value_ = std::move(other.value_);
  return *this;
}

IValue::IValue(const Tensor& tensor) noexcept : value_(Access::inside(tensor)) {}
IValue::IValue(const Scalar& number) : value_(number_of(number)) {}
IValue::IValue(string_view text) : value_(text) {}
IValue::IValue(Device device) : value_(translated([&] { return eager::device_value(device.str()); })) {}
IValue::IValue(const jit::Module& module) : value_(Access::inside(module).object()) {}
IValue::IValue(const intrusive_ptr<ivalue::Tuple>& tuple) : IValue(tuple ? tuple->tuple_ : IValue()) {}

IValue IValue::make_tuple(ArrayRef<IValue> items) {
  return Access::wrap(Value::tuple(Access::inside(items)));
}
IValue IValue::make_list(ArrayRef<IValue> items) { return Access::wrap(Value::list(Access::inside(items))); }
IValue IValue::make_dict() { return Access::wrap(Value::dict({})); }

IValue::Kind IValue::kind() const noexcept { return value_.kind(); }
std::string IValue::tagKind() const { return name_of(kind()); }
bool IValue::isModule() const { return eager::is_module(value_); }

const IValue& IValue::expect(Kind wanted) const {
  if (kind() != wanted) detail::fail(str("expected ", name_of(wanted), " but got ", tagKind()));
  return *this;
}

bool IValue::is_list_of(Kind wanted) const {
  return isList() && std::ranges::all_of(items(), [&](const IValue& item) { return item.kind() == wanted; });
}

const Tensor IValue::toTensor() const { return Access::wrap(expect(Kind::Tensor).value_.to_tensor()); }
bool IValue::toBool() const { return expect(Kind::Bool).value_.to_bool(); }
int64_t IValue::toInt() const { return expect(Kind::Int).value_.to_int(); }
double IValue::toDouble() const { return expect(Kind::Float).value_.to_double(); }
const std::string& IValue::toStringRef() const { return eager::string_of(expect(Kind::String).value_); }
Device IValue::toDevice() const { return expect(Kind::Device).value_.text(); }

Scalar IValue::toScalar() const {
  switch (kind()) {
    case Kind::Bool: return value_.to_bool();
    case Kind::Int: return value_.to_int();
    case Kind::Complex: return eager::to_complex(value_);
    default: return toDouble();
  }
}

jit::Module IValue::toModule() const {
  return translated([&] { return Access::wrap(eager::Module::of(expect(Kind::Object).value_)); });
}

const ivalue::Tuple IValue::toTupleRef() const { return ivalue::Tuple(expect(Kind::Tuple)); }
intrusive_ptr<ivalue::Tuple> IValue::toTuple() const { return intrusive_ptr(toTupleRef()); }
List<IValue> IValue::toList() const { return to<List<IValue>>(); }
List<Tensor> IValue::toTensorList() const { return to<List<Tensor>>(); }
List<int64_t> IValue::toIntList() const { return to<List<int64_t>>(); }
List<double> IValue::toDoubleList() const { return to<List<double>>(); }
List<bool> IValue::toBoolList() const { return to<List<bool>>(); }
std::vector<Tensor> IValue::toTensorVector() const { return toTensorList().vec(); }
std::vector<int64_t> IValue::toIntVector() const { return toIntList().vec(); }
std::vector<double> IValue::toDoubleVector() const { return toDoubleList().vec(); }
Dict<IValue, IValue> IValue::toGenericDict() const { return to<Dict<IValue, IValue>>(); }

ArrayRef<IValue> IValue::items() const { return Access::outside(eager::items_of(value_)); }
ArrayRef<IValue> IValue::keys() const { return Access::outside(eager::keys_of(value_)); }

void IValue::splice(size_t first, size_t count, ArrayRef<IValue> items) const {
  translated([&] { eager::splice(value_, first, count, Access::inside(items)); });
}

size_t IValue::find(const IValue& key) const {
  return translated([&] { return eager::find(value_, key.value_); });
}

void IValue::assign(const IValue& key, const IValue& mapped) const {
  translated([&] { eager::insert_or_assign(value_, key.value_, mapped.value_); });
}

bool IValue::erase(const IValue& key) const {
  return translated([&] { return eager::erase(value_, key.value_); });
}

void IValue::fail_key(const IValue& key) { throw std::out_of_range(str("the dict has no key ", key)); }

TypeKind Type::kind() const {
  using enum TypeKind;
  constexpr std::pair<string_view, TypeKind> kinds[] = {
      {"Any", AnyType},     {"Tensor", TensorType},    {"int", IntType},       {"float", FloatType},
      {"bool", BoolType},   {"str", StringType},       {"None", NoneType},     {"Device", DeviceObjType},
      {"List", ListType},   {"Tuple", TupleType},      {"Scalar", NumberType}, {"Dict", DictType},
      {"Union", UnionType}, {"Optional", OptionalType}};
  const string_view head = string_view(annotation_).substr(0, annotation_.find('['));
  const auto* found = std::ranges::find(kinds, head, &std::pair<string_view, TypeKind>::first);
  return found != std::end(kinds) ? found->second : ClassType;
}

}  // namespace rushlight::libtorch
