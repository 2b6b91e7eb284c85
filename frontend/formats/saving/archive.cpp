#include "frontend/formats/saving/archive.h"

#include "frontend/formats/zip.h"

namespace rushlight::core {

std::string write_torchscript(const ArchivedCode& code, const Value& root,
                              const std::map<std::string, std::string>& extra_files,
                              const GetState& get_state) {
  std::vector<std::pair<std::string, std::string_view>> files;
  const auto add = [&](std::string_view name, std::string_view contents) {
    files.emplace_back(fmt::format("archive/{}", name), contents);
  };
  const Pickled state = pickle_for_torchscript(root, get_state);
  const Pickled constants = pickle_for_torchscript(code.constants, get_state);
  // Reading a weight that has been packed rebuilds its elements. Through a snapshot, they go again
  // afterwards.
  std::vector<Ref<Storage>> being_read;
  for (const auto& [name, pickled] : {std::pair("data", &state), {"constants", &constants}}) {
    for (size_t key = 0; const Ref<Storage>& own : pickled->storages) {
      const Storage& storage = *being_read.emplace_back(own->weight() ? own->snapshot() : own);
      add(fmt::format("{}/{}", name, key++), {reinterpret_cast<const char*>(storage.data()), storage.size()});
    }
    add(fmt::format("{}.pkl", name), pickled->bytes);
  }
  for (const auto& [name, source] : code.sources) add(name, source->text);
  for (const auto& [name, contents] : extra_files) add("extra/" + name, contents);
  const std::string version = fmt::format("{}\n", code.version);
  add("version", version);
  add("byteorder", std::endian::native == std::endian::little ? "little" : "big");
  return zip_in_memory(files);
}

}  // namespace rushlight::core
