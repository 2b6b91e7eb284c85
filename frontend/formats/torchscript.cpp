#include "frontend/formats/torchscript.h"

#include <algorithm>
#include <charconv>

#include "frontend/formats/code_hash.h"
#include "frontend/formats/source_map.h"

namespace rushlight::core {
namespace {

constexpr int newest_version = 10;

int read_version(ZipReader& zip) {
  const std::string text = zip.text(zip.contains(".data/version") ? ".data/version" : "version");
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version < 1) fail("its version, {:?}, is no number; fetch or save the file again", text.substr(0, 20));
  if (version > newest_version) {
    refuse(
        "it is a TorchScript archive of version {}, and the newest known is {}; save it with an older "
        "PyTorch",
        version, newest_version);
  }
  return version;
}

std::shared_ptr<const Source> read_source(ZipReader& zip, const std::string& name) {
  auto source = std::make_shared<Source>(Source{name, zip.text(name), {}});
  if (const std::string map = name + ".debug_pkl"; zip.contains(map)) {
    source->find_original = [bytes = zip.text(map)](size_t offset) {
      return find_original_line(bytes, offset);
    };
  }
  return source;
}

using Sources = std::map<std::string, std::shared_ptr<const Source>>;

Sources read_sources(ZipReader& zip) {
  Sources sources;
  for (const auto& [name, entry] : zip.entries()) {
    if (name.starts_with("code/") && name.ends_with(".py")) sources[name] = read_source(zip, name);
  }
  return sources;
}

Program::SourceFinder finder_in(Sources sources) {
  return [sources = std::move(sources)](std::string_view qualifier) {
    std::string path(qualifier);
    std::ranges::replace(path, '.', '/');
    const auto found = sources.find("code/" + path + ".py");
    return found != sources.end() ? found->second : nullptr;
  };
}

}  // namespace

Model load_torchscript(ZipReader& zip, const RunMethod& run_method) {
  const int version = read_version(zip);
  const Sources sources = read_sources(zip);
  Model model{std::make_shared<Program>(finder_in(sources), version), {}, zip.texts_in("extra/")};
  for (const auto& [name, source] : sources) {
    model.code_hash = hash_code(source->text, model.code_hash);
    model.program->expect_encodings_of(source->text);
  }
  const auto read = [&](const std::string& name) {
    return read_torch_pickle(zip.text(name + ".pkl"), zip, name + "/", *model.program, run_method);
  };
  model.archived = {version, sources, read("constants")};
  model.program->set_constants(model.archived->constants.tuple().items());
  model.root = read("data");
  if (!model.root.is(Value::Tag::Object)) fail("it holds {} instead of a module", name_of(model.root.tag()));
  return model;
}

}  // namespace rushlight::core
