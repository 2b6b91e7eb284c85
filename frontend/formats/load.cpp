#include "frontend/formats/load.h"

#include "frontend/formats/code_hash.h"
#include "frontend/formats/exported/archive.h"
#include "frontend/formats/recognize.h"
#include "frontend/formats/torchscript.h"

namespace rushlight::core {

Model load_model(const Input& input, const RunMethod& run_method) try {
  const FileKind kind = recognize(input);
  if (kind == FileKind::Zip) {
    ZipReader zip(input);
    return enter_archive(zip) == ArchiveKind::Exported ? exported::load_archive(zip)
                                                       : load_torchscript(zip, run_method);
  }
  const auto source = std::make_shared<const Source>(Source{input.name(), read_plain_text(input), {}});
  Model model = kind == FileKind::Ir ? model_from_ir(source) : model_from_script(source);
  model.code_hash = hash_code(source->text);
  return model;
} catch (const Unsupported& error) {
  refuse("cannot load {}: {}", input.name(), error.what());
} catch (const Error& error) {
  fail("cannot load {}: {}", input.name(), error.what());
}

std::optional<Values> load_sample_arguments(const Input& input) try {
  if (recognize(input) != FileKind::Zip) return std::nullopt;
  ZipReader zip(input);
  return enter_archive(zip) == ArchiveKind::Exported ? exported::read_sample_arguments(zip) : std::nullopt;
} catch (const Error& error) {
  fail("cannot read the sample inputs of {}, so name the arguments: {}", input.name(), error.what());
}

}  // namespace rushlight::core
