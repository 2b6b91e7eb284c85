#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "runtime/value/value.h"

namespace rushlight::core::exported {

/// A node of a JSON document, which keeps the document alive. Reading it as the wrong type raises an Error.
class Json {
 public:
  using Entry = std::pair<std::string_view, Json>;

  static Json parse(std::string_view text);

  bool is_null() const;
  bool is_array() const;
  bool is_text() const;
  /// Whether it is a number that no int can hold.
  bool is_wide_integer() const;
  bool boolean() const;
  int64_t integer() const;
  /// Nothing unless it is an integer from 0 to 2^64 - 1.
  std::optional<uint64_t> unsigned_integer() const;
  /// Infinities and NaN are spelt out as text.
  double real() const;
  const std::string& text() const;
  /// Nothing for a list, an object or an integer that no int can hold.
  std::optional<Value> plain_value() const;

  std::vector<Json> items() const;
  std::vector<Entry> entries() const;
  /// Nothing where the key is absent or holds null.
  std::optional<Json> find(std::string_view key) const;
  Json operator[](std::string_view key) const;
  /// The one entry of an object that stands for a union.
  Entry choice() const;
  /// A hash of all its contents, except those under `key`.
  uint64_t hash_without(std::string_view key) const;

 private:
  explicit Json(std::shared_ptr<const nlohmann::json> part) : part_(std::move(part)) {}
  Json inner(const nlohmann::json& part) const { return Json({part_, &part}); }
  const nlohmann::json& expect(bool holds, std::string_view what) const;

  std::shared_ptr<const nlohmann::json> part_;
};

}  // namespace rushlight::core::exported
