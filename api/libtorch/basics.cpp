#include <cmath>

#include "api/libtorch/access.h"

namespace rushlight::libtorch {
namespace {

struct DtypeFacts {
  ScalarType type;
  const char* name;
  const char* name_in_cpp;
  size_t size;
  double lowest;
  double highest;
};

constexpr double largest_float = std::numeric_limits<float>::max();
constexpr double largest_double = std::numeric_limits<double>::max();

constexpr DtypeFacts dtype_facts[] = {
    {kFloat, "Float", "float", 4, -largest_float, largest_float},
    {kDouble, "Double", "double", 8, -largest_double, largest_double},
    {kLong, "Long", "long int", 8, -0x1p63, 0x1p63 - 1024},
    {kInt, "Int", "int", 4, INT32_MIN, INT32_MAX},
    {kShort, "Short", "short int", 2, INT16_MIN, INT16_MAX},
    {kChar, "Char", "signed char", 1, INT8_MIN, INT8_MAX},
    {kByte, "Byte", "unsigned char", 1, -UINT8_MAX, UINT8_MAX},  // A negative number wraps round.
    {kBool, "Bool", "bool", 1, 0, 1},
    {kHalf, "Half", "c10::Half", 2, -65504, 65504},
    {kBFloat16, "BFloat16", "c10::BFloat16", 2, -0x1.fep127, 0x1.fep127},
    {kComplexFloat, "ComplexFloat", "c10::complex<float>", 8, -largest_float, largest_float},
    {kComplexDouble, "ComplexDouble", "c10::complex<double>", 16, -largest_double, largest_double},
    {kUInt16, "UInt16", "short unsigned int", 2, 0, UINT16_MAX},
    {kUInt32, "UInt32", "unsigned int", 4, 0, UINT32_MAX},
    {kUInt64, "UInt64", "long unsigned int", 8, 0, 0x1p63 - 1024},
    {kFloat8_e5m2, "Float8_e5m2", "c10::Float8_e5m2", 1, -57344, 57344},
    {kFloat8_e4m3fn, "Float8_e4m3fn", "c10::Float8_e4m3fn", 1, -448, 448},
    {ScalarType::Undefined, "Undefined", "nullptr (uninitialized)", 0, 0, 0},
};

const DtypeFacts& facts_of(ScalarType type) {
  const auto* found = std::ranges::find(dtype_facts, type, &DtypeFacts::type);
  if (found == std::end(dtype_facts))
    detail::refuse(str("the dtype ", static_cast<int>(type), " is not supported"));
  return *found;
}

constexpr std::pair<DeviceType, std::string_view> device_names[] = {
    {kCPU, "cpu"}, {kCUDA, "cuda"}, {kHIP, "hip"},  {kXLA, "xla"},
    {kXPU, "xpu"}, {kMPS, "mps"},   {kMeta, "meta"}};

}  // namespace

Error::~Error() = default;

namespace detail {

void fail(const std::string& message) { throw Error(message); }
void refuse(const std::string& message) { throw NotImplementedError(message); }

void fail_check(const char* condition, const std::string& message) {
  fail(message.empty() ? str("expected ", condition, " to be true") : message);
}

void fail_index(size_t index, size_t size) {
  fail(str("index ", index, " is out of range for ", size, " items"));
}

uint16_t narrow_float(float number, ScalarType type) {
  return eager::float_to_bits(number, static_cast<DType>(type));
}
float widen_float(uint16_t bits, ScalarType type) {
  return eager::bits_to_float(bits, static_cast<DType>(type));
}

}  // namespace detail

const char* toString(ScalarType type) { return facts_of(type).name; }
size_t elementSize(ScalarType type) { return facts_of(type).size; }
std::ostream& operator<<(std::ostream& out, ScalarType type) { return out << toString(type); }
string_view TypeMeta::name() const { return facts_of(type_).name_in_cpp; }

void Scalar::check_fits(ScalarType wanted) const {
  if (wanted == kBool) return;
  const DtypeFacts& facts = facts_of(wanted);
  const auto fits = [&](double part) {
    if (!std::isfinite(part)) return !isIntegralType(wanted, false);
    return part >= facts.lowest && part <= facts.highest;
  };
  const bool imag_fits = isComplexType(wanted) ? fits(imag_) : imag_ == 0;
  if (!imag_fits || !fits(isIntegral(true) ? static_cast<double>(integer_) : real_))
    detail::fail(
        str("the value ", *this, " cannot be converted to ", facts.name_in_cpp, " without overflow"));
}

std::ostream& operator<<(std::ostream& out, const Scalar& scalar) {
  if (scalar.isBoolean()) return out << (scalar.toBool() ? "true" : "false");
  if (scalar.isComplex()) return out << scalar.to<std::complex<double>>();
  return scalar.isIntegral() ? out << scalar.toLong() : out << scalar.toDouble();
}

std::string DeviceTypeName(DeviceType type, bool lower_case) {
  const auto* found = std::ranges::find(device_names, type, &std::pair<DeviceType, std::string_view>::first);
  if (found == std::end(device_names))
    detail::fail(str("there is no type of device ", static_cast<int>(type)));
  std::string name(found->second);
  if (!lower_case) std::ranges::transform(name, name.begin(), [](char letter) { return letter - 'a' + 'A'; });
  return name;
}

std::ostream& operator<<(std::ostream& out, DeviceType type) { return out << DeviceTypeName(type, true); }

Device::Device(const std::string& name) {
  const size_t colon = std::min(name.find(':'), name.size());
  const auto* found = std::ranges::find(device_names, name.substr(0, colon),
                                        &std::pair<DeviceType, std::string_view>::second);
  const std::string number = colon < name.size() ? name.substr(colon + 1) : "0";
  const bool is_index =
      !number.empty() && number.size() <= 2 && number.find_first_not_of("0123456789") == number.npos;
  if (found == std::end(device_names) || !is_index)
    detail::fail("'" + name +
                 "' does not name a device; give a type such as cpu or cuda, and perhaps ':' and an index");
  type_ = found->first;
  if (colon < name.size()) index_ = static_cast<DeviceIndex>(std::stoi(number));
}

std::string Device::str() const {
  return DeviceTypeName(type_, true) + (has_index() ? ":" + std::to_string(index_) : "");
}

}  // namespace rushlight::libtorch
