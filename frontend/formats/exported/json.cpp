#include "frontend/formats/exported/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "frontend/formats/code_hash.h"
#include "runtime/support/error.h"

namespace rushlight::core::exported {

Json Json::parse(std::string_view text) {
  auto document = std::make_shared<const nlohmann::json>(nlohmann::json::parse(text, nullptr, false));
  if (document->is_discarded()) fail("its JSON is damaged; fetch or save the file again");
  return Json(std::move(document));
}

const nlohmann::json& Json::expect(bool holds, std::string_view what) const {
  if (!holds) fail("its JSON has a value of the type {} in place of {}", part_->type_name(), what);
  return *part_;
}

bool Json::is_null() const { return part_->is_null(); }
bool Json::is_array() const { return part_->is_array(); }
bool Json::is_text() const { return part_->is_string(); }
bool Json::boolean() const { return expect(part_->is_boolean(), "a bool").get<bool>(); }
const std::string& Json::text() const { return expect(is_text(), "text").get_ref<const std::string&>(); }

bool Json::is_wide_integer() const {
  // The parser makes a float of an integer that needs more than 64 bits.
  if (part_->is_number_float()) return std::fabs(real()) >= 0x1p63;
  return unsigned_integer() > uint64_t{INT64_MAX};
}

int64_t Json::integer() const {
  if (is_wide_integer()) refuse("its integer {} does not fit in 64 bits", part_->dump());
  return expect(part_->is_number_integer(), "an integer").get<int64_t>();
}

std::optional<uint64_t> Json::unsigned_integer() const {
  return part_->is_number_unsigned() ? std::optional(part_->get<uint64_t>()) : std::nullopt;
}

std::optional<Value> Json::plain_value() const {
  if (is_null()) return Value();
  if (is_text()) return text();
  if (part_->is_boolean()) return boolean();
  if (part_->is_number_float()) return real();
  return part_->is_number() && !is_wide_integer() ? std::optional<Value>(integer()) : std::nullopt;
}

double Json::real() const {
  if (is_text() && text() == "NaN") return std::nan("");
  if (is_text() && text() == "Infinity") return HUGE_VAL;
  if (is_text() && text() == "-Infinity") return -HUGE_VAL;
  return expect(part_->is_number(), "a number").get<double>();
}

std::vector<Json> Json::items() const {
  std::vector<Json> items;
  for (const nlohmann::json& item : expect(is_array(), "a list")) items.push_back(inner(item));
  return items;
}

std::vector<Json::Entry> Json::entries() const {
  std::vector<Entry> entries;
  for (const auto& [key, value] :
       expect(part_->is_object(), "an object").get_ref<const nlohmann::json::object_t&>())
    entries.emplace_back(key, inner(value));
  return entries;
}

std::optional<Json> Json::find(std::string_view key) const {
  const auto found = expect(part_->is_object(), "an object").find(std::string(key));
  if (found == part_->end() || found->is_null()) return std::nullopt;
  return inner(*found);
}

Json Json::operator[](std::string_view key) const {
  std::optional<Json> found = find(key);
  if (!found) fail("its JSON lacks {:?}", key);
  return *std::move(found);
}

Json::Entry Json::choice() const {
  expect(part_->is_object() && part_->size() == 1, "an object of one entry");
  return entries()[0];
}

uint64_t Json::hash_without(std::string_view key) const {
  uint64_t hash = 0;
  for (std::vector<const nlohmann::json*> pending{part_.get()}; !pending.empty();) {
    const nlohmann::json& part = *pending.back();
    pending.pop_back();
    hash = hash_code(part.is_structured() ? std::to_string(part.size()) : part.dump(), hash);
    for (auto item = part.begin(); part.is_structured() && item != part.end(); ++item) {
      if (part.is_object() && item.key() == key) continue;
      if (part.is_object()) hash = hash_code(item.key(), hash);
      pending.push_back(&*item);
    }
  }
  return hash;
}

}  // namespace rushlight::core::exported
