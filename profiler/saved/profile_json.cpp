#include <nlohmann/json.hpp>

#include "frontend/formats/input.h"
#include "profiler/saved/saved_profile.h"
#include "runtime/ir/coerce.h"
#include "runtime/ir/text/value_text.h"
#include "runtime/support/stack.h"
#include "runtime/support/system.h"

// The file format, which docs/profiles.md describes. What a released version wrote must stay readable.

namespace rushlight::core {
namespace {

using Json = nlohmann::json;
using Tag = Value::Tag;

constexpr const char* format_name = "rushlight-profile";
constexpr uint64_t format_version = 1;
constexpr int deepest_json = 512;
constexpr uint64_t longest_file = uint64_t{256} << 20;

// Each list is in the order of its enum.
const std::vector<std::string_view> kind_names{"none", "bool",  "int",  "float", "device", "tensor",
                                               "str",  "tuple", "list", "dict",  "object", "complex"};
const std::vector<std::string_view> tape_names{"absent", "disabled", "enabled"};

size_t position_in(const std::vector<std::string_view>& names, const Json& name) {
  const auto found = std::ranges::find(names, name.get_ref<const std::string&>());
  if (found == names.end()) fail("{} is unknown", name.dump());
  return found - names.begin();
}

const Json& list_in(const Json& json, const char* key) {
  static const Json* const empty = new Json(Json::array());
  if (json.contains(key) && !json[key].is_array()) fail("'{}' is no list", key);
  return json.contains(key) ? json[key] : *empty;
}

const Json::object_t& entries_of(const Json& json) { return json.get_ref<const Json::object_t&>(); }

uint64_t count_in(const Json& json, const char* key, uint64_t otherwise = 0) {
  if (!entries_of(json).contains(key)) return otherwise;
  if (!json[key].is_number_unsigned()) fail("'{}' is no count", key);
  return json[key];
}

Json write(const Shape& shape) { return std::vector(shape.begin(), shape.end()); }

Shape read_shape(const Json& json, const char* key) {
  Shape shape;
  for (const Json& number : list_in(json, key)) {
    if (!number.is_number_integer()) fail("'{}' holds something other than integers", key);
    shape.push_back(number.get<int64_t>());
  }
  return shape;
}

void write(const std::optional<Layout>& layout, Json& json) {
  if (!layout) return;
  json["dtype"] = name_of(layout->dtype);
  json["sizes"] = write(layout->sizes);
  json["strides"] = write(layout->strides);
}

std::optional<Layout> read_layout(const Json& json) {
  if (!json.contains("dtype")) return std::nullopt;
  const auto* dtype = std::ranges::find(all_dtypes, json["dtype"].get<std::string>(),
                                        [](DType known) { return name_of(known); });
  if (dtype == std::end(all_dtypes)) fail("there is no dtype {}", json["dtype"].dump());
  Layout layout{*dtype, read_shape(json, "sizes"), read_shape(json, "strides")};
  if (layout.sizes.size() != layout.strides.size()) fail("a tensor has not as many strides as sizes");
  return layout;
}

/// Null for a float that JSON cannot hold.
Json write_plain(const Value& value) {
  if (value.is(Tag::Bool)) return value.boolean();
  if (value.is(Tag::Int)) return value.integer();
  if (value.is(Tag::Float)) return value.real();
  return to_text(value);
}

Value read_plain(const Json& json) {
  if (json.is_null()) return {};
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<int64_t>();
  if (json.is_number()) return json.get<double>();
  return json.get<std::string>();
}

Json write(const ValueSignature& signature) {
  Json json{{"kind", kind_names.at(static_cast<size_t>(signature.tag))}};
  if (!signature.plain.is_none()) json["value"] = write_plain(signature.plain);
  write(signature.layout, json);
  if (signature.offset != 0) json["offset"] = signature.offset;
  if (signature.gradient != Tape::State::Constant)
    json["gradient"] = signature.gradient == Tape::State::Leaf ? "leaf" : "computed";
  if (signature.path) json["path"] = *signature.path;
  if (!signature.type_name.empty()) json["class"] = signature.type_name;
  for (const Value& key : signature.keys) json["keys"].push_back(write_plain(key));
  for (const ValueSignature& item : signature.items) json["items"].push_back(write(item));
  return json;
}

ValueSignature read_signature(const Json& json) {
  check_stack();
  ValueSignature signature{static_cast<Tag>(position_in(kind_names, json.at("kind")))};
  if (json.contains("value")) signature.plain = read_plain(json["value"]);
  if (signature.tag == Tag::Float && signature.plain.is_number()) signature.plain = signature.plain.real();
  if (signature.tag == Tag::Device) {
    const std::optional<Device> device = parse_device(json.at("value").get<std::string>());
    signature.plain = device ? Value(*device) : Value();
  }
  signature.layout = read_layout(json);
  signature.offset = static_cast<int64_t>(count_in(json, "offset"));
  if (json.contains("gradient"))
    signature.gradient = json["gradient"] == "leaf" ? Tape::State::Leaf : Tape::State::Computed;
  if (json.contains("path")) signature.path = json["path"].get<std::string>();
  signature.type_name = json.value("class", "");
  for (const Json& key : list_in(json, "keys")) signature.keys.push_back(read_plain(key));
  for (const Json& item : list_in(json, "items")) signature.items.push_back(read_signature(item));
  if (signature.keys.size() !=
      (signature.tag == Tag::Dict || signature.tag == Tag::Object ? signature.items.size() : 0))
    fail("a value has not as many keys as items");
  return signature;
}

Json write(const Observations& seen) {
  Json json = Json::object();
  for (const auto& [name, count] : counts_by_name) {
    if (seen.*count > 0) json[name] = seen.*count;
  }
  write(seen.layout, json);
  for (const auto& [name, variety] : varieties_by_name) {
    if ((seen.*variety).varies()) json["distinct"][name] = (seen.*variety).count();
  }
  if (!seen.history.changed.empty()) json["changed"] = write(seen.history.changed);
  return json;
}

Observations read_site(const Json& json) {
  Observations seen;
  for (const auto& [name, count] : counts_by_name) seen.*count = count_in(json, name);
  seen.layout = read_layout(json);
  for (const auto& [name, variety] : varieties_by_name)
    seen.*variety = Variety::closed_at(json.contains("distinct") ? count_in(json["distinct"], name, 1) : 1);
  seen.history.changed = read_shape(json, "changed");
  if (!std::ranges::is_sorted(seen.history.changed) ||
      (!seen.history.changed.empty() && seen.history.changed[0] < 0))
    fail("'changed' is no list of positions in order");
  return seen;
}

Json write(const SavedVersions& versions) {
  Json list = Json::array();
  for (const SavedVersion& version : versions) {
    Json json{{"calls", version.calls},
              {"profiled_runs", version.profiled_runs},
              {"varying_sizes", version.has_varying_sizes},
              {"tape", tape_names[static_cast<size_t>(version.call.tape_mode)]},
              {"inputs", Json::array()},
              {"sites", Json::object()}};
    for (const ValueSignature& input : version.call.inputs) json["inputs"].push_back(write(input));
    for (const auto& [name, seen] : version.sites) json["sites"][name] = write(seen);
    for (const SavedVersions& region : version.regions) json["regions"].push_back(write(region));
    list.push_back(std::move(json));
  }
  return list;
}

SavedVersions read_versions(const Json& list) {
  check_stack();
  SavedVersions versions;
  for (const Json& json : list.get_ref<const Json::array_t&>()) {
    SavedVersion& version = versions.emplace_back();
    version.calls = count_in(json, "calls");
    version.profiled_runs = count_in(json, "profiled_runs");
    version.has_varying_sizes = json.at("varying_sizes");
    version.call.tape_mode = static_cast<TapeMode>(position_in(tape_names, json.at("tape")));
    for (const Json& input : list_in(json, "inputs")) version.call.inputs.push_back(read_signature(input));
    for (const auto& [name, site] : entries_of(json.at("sites"))) version.sites[name] = read_site(site);
    for (const Json& region : list_in(json, "regions")) version.regions.push_back(read_versions(region));
  }
  return versions;
}

SavedProfile read_profile(const Json& json) {
  SavedProfile profile{json.at("model"), {}, {}};
  for (const Json& path : list_in(json, "assigned")) profile.thaws.assigned.insert(path.get<std::string>());
  for (const Json& path : list_in(json, "written")) profile.thaws.written.insert(path.get<std::string>());
  for (const auto& [name, versions] : entries_of(json.at("methods")))
    profile.methods[name] = read_versions(versions);
  return profile;
}

}  // namespace

SavedProfile SavedProfile::parse(std::string_view text, std::string_view file_name) {
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    if (depth > deepest_json) fail("it nests more than {} deep", deepest_json);
    return true;
  };
  std::string fault;
  try {
    const Json json = Json::parse(text, shallow);
    if (!json.is_object() || json.value("format", Json()) != format_name) {
      fault = "is no Rushlight profile";
    } else if (count_in(json, "version") > format_version) {
      fault = fmt::format("is a profile of version {}, and the newest known is {}; use a newer Rushlight",
                          count_in(json, "version"), format_version);
    } else if (count_in(json, "version") == 0) {
      fail("it has no version");
    } else {
      return read_profile(json);
    }
  } catch (const std::exception& error) {
    std::string_view cause = error.what();
    if (cause.starts_with("[json.")) cause.remove_prefix(cause.find(']') + 2);
    fault = fmt::format("is a damaged profile: {}; save it again", cause.substr(0, 200));
  }
  fail("{} {}", file_name, fault);
}

SavedProfile SavedProfile::read(const std::string& path) {
  const Input file = Input::open(path);
  if (file.size() > longest_file)
    fail("{} is no Rushlight profile: those have at most {} bytes", path, longest_file);
  return parse(file.text(0, file.size()), path);
}

void SavedProfile::write(const std::string& path) const {
  Json json{{"format", format_name},      {"version", format_version}, {"model", model},
            {"assigned", thaws.assigned}, {"written", thaws.written},  {"methods", Json::object()}};
  for (const auto& [name, versions] : methods) json["methods"][name] = core::write(versions);
  replace_file(path, json.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
}

}  // namespace rushlight::core
