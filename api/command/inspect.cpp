#include <nlohmann/json.hpp>

#include "api/command/commands.h"
#include "runtime/ir/text/value_text.h"

namespace rushlight::core {
namespace {

using Json = nlohmann::ordered_json;

const char* role_of(const Attribute& attribute) {
  if (is_module(attribute.value())) return "module";
  if (attribute.field().role == Type::Field::Role::Parameter) return "parameter";
  return attribute.field().role == Type::Field::Role::Buffer ? "buffer" : "attribute";
}

void print_json(const Instance& instance) {
  Json report = {{"methods", Json::array()},
                 {"attributes", Json::array()},
                 {"extra_files", Json::array()},
                 {"unsupported", instance.missing_operators()}};
  for (const Entry& entry : instance.entries()) {
    report["methods"].push_back({{"name", entry.name()}, {"signature", entry.signature()}});
  }
  for (const Attribute& attribute : instance.attributes()) {
    report["attributes"].push_back({{"name", attribute.name},
                                    {"role", role_of(attribute)},
                                    {"type", to_string(*attribute.field().type)},
                                    {"value", describe(attribute.value())}});
  }
  for (const auto& [name, bytes] : instance.extra_files()) {
    report["extra_files"].push_back({{"name", name}, {"bytes", bytes.size()}});
  }
  say("{}", report.dump(2, ' ', true, Json::error_handler_t::replace));
}

void print_section(std::string_view title, const std::vector<std::string>& lines) {
  say("{}:{}", title, lines.empty() ? " none" : "");
  for (const std::string& line : lines) say("  {}", line);
}

void print_text(const Instance& instance) {
  std::vector<std::string> methods;
  for (const Entry& entry : instance.entries()) methods.push_back(entry.signature());
  print_section("methods", methods);

  std::vector<std::string> attributes;
  for (const Attribute& attribute : instance.attributes()) {
    attributes.push_back(
        fmt::format("{:9} {} = {}", role_of(attribute), attribute.name, describe(attribute.value())));
  }
  print_section("attributes", attributes);

  std::vector<std::string> files;
  for (const auto& [name, bytes] : instance.extra_files()) {
    files.push_back(fmt::format("{} ({} bytes)", name, bytes.size()));
  }
  print_section("extra files", files);
  print_section("unsupported", instance.missing_operators());
}

}  // namespace

void inspect_command(const Instance& instance, bool as_json) {
  const Instance::Turn turn = instance.take_turn();
  return as_json ? print_json(instance) : print_text(instance);
}

}  // namespace rushlight::core
