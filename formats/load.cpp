#include "formats/load.h"

#include "formats/exported/archive.h"
#include "formats/recognize.h"
#include "formats/torchscript.h"

namespace rushlight::core {

Model load_model(const Input& input, const RunMethod& run_method) try {
  const FileKind kind = recognize(input);
  if (kind == FileKind::Zip) {
    ZipReader zip(input);
    return enter_archive(zip) == ArchiveKind::Exported ? exported::load_archive(zip)
                                                       : load_torchscript(zip, run_method);
  }
  auto source = std::make_shared<const Source>(Source{input.name(), read_plain_text(input), {}});
  return kind == FileKind::Ir ? model_from_ir(std::move(source)) : model_from_script(std::move(source));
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
