#include "formats/load.h"

#include "formats/recognize.h"
#include "formats/torchscript.h"

namespace rushlight::core {

Model load_model(const Input& input, const RunMethod& run_method) try {
  const FileKind kind = recognize(input);
  if (kind == FileKind::Zip) {
    ZipReader zip(input);
    enter_torchscript_root(zip);
    return load_torchscript(zip, run_method);
  }
  auto source = std::make_shared<const Source>(Source{input.name(), read_plain_text(input), {}});
  return kind == FileKind::Ir ? model_from_ir(std::move(source)) : model_from_script(std::move(source));
} catch (const Unsupported& error) {
  refuse("cannot load {}: {}", input.name(), error.what());
} catch (const Error& error) {
  fail("cannot load {}: {}", input.name(), error.what());
}

}  // namespace rushlight::core
