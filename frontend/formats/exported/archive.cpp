#include "frontend/formats/exported/archive.h"

#include "frontend/formats/byte_order.h"
#include "frontend/formats/exported/arguments.h"
#include "frontend/formats/exported/program.h"
#include "frontend/formats/recognize.h"
#include "frontend/formats/torch_pickle.h"

namespace rushlight::core::exported {
namespace {

Ref<Storage> read_storage(ZipReader& zip, const std::string& name) {
  Ref<Storage> storage = Storage::allocate(zip.size_of(name));
  zip.read(name, storage->edit());
  return storage;
}

/// An entry that is itself a file from torch.save.
Value read_checkpoint(ZipReader& outer, const std::string& name) {
  const Ref<Storage> bytes = read_storage(outer, name);
  const Input input = Input::over({reinterpret_cast<const char*>(bytes->data()), bytes->size()});
  ZipReader zip(input);
  zip.enter(folder_with(zip, "data.pkl").value_or(""));
  Program no_classes([](std::string_view) { return nullptr; }, 0);
  return read_torch_pickle(zip.text("data.pkl"), zip, "data/", no_classes, {});
}

Shape read_shape(const Json& list) {
  Shape shape;
  for (const Json& item : list.items()) shape.push_back(item["as_int"].integer());
  return shape;
}

class TensorReader {
 public:
  explicit TensorReader(ZipReader& zip) : zip_(zip) {
    for (const std::string kind : {"weights", "constants"}) {
      const std::string folder = "data/" + kind + "/";
      if (const std::string list = folder + "model_" + kind + "_config.json"; zip.contains(list)) {
        for (const auto& [name, entry] : Json::parse(zip.text(list))["config"].entries())
          listed_.try_emplace(std::string(name), folder, entry);
      } else if (zip.contains(folder + "model.pt") && zip.size_of(folder + "model.pt") > 0) {
        checkpoints_.push_back(read_checkpoint(zip, folder + "model.pt"));  // As PyTorch 2.8 has it.
      }
    }
  }

  Value find(const std::string& name) {
    if (const auto found = listed_.find(name); found != listed_.end())
      return read_listed(found->second.first, found->second.second);
    for (const Value& checkpoint : checkpoints_) {
      if (const Value* tensor = checkpoint.dict().find(name)) return *tensor;
    }
    fail("it has no tensor {:?}; fetch or save the file again", name);
  }

 private:
  Value read_listed(const std::string& folder, const Json& entry) {
    const std::string path = folder + entry["path_name"].text();
    if (entry["use_pickle"].boolean()) return read_checkpoint(zip_, path);
    const Json meta = entry["tensor_meta"];
    if (meta["device"]["type"].text() == "meta")
      refuse("its tensors are on the meta device and hold no data; save real weights");
    const Layout layout{read_dtype(meta["dtype"]), read_shape(meta["sizes"]), read_shape(meta["strides"])};
    if (layout.sizes.size() != layout.strides.size())
      fail("the sizes and strides of {:?} do not go together", path);
    Ref<Storage>& storage = storages_[path];
    if (!storage) {
      storage = read_storage(zip_, path);
      if (zip_.contains("byteorder") && zip_.text("byteorder").starts_with("big"))
        swap_bytes(*storage, element_size(part_dtype(layout.dtype)));
    }
    TensorRef tensor = Tensor::over(storage, layout, meta["storage_offset"]["as_int"].integer());
    tensor->is_marked = meta["requires_grad"].boolean() && category(layout.dtype) >= category(DType::F32);
    return tensor;
  }

  ZipReader& zip_;
  std::map<std::string, std::pair<std::string, Json>> listed_;  // The folder and entry for each name.
  std::map<std::string, Ref<Storage>> storages_;
  Values checkpoints_;
};

}  // namespace

Model load_archive(ZipReader& zip) {
  if (!zip.contains("models/model.json"))
    refuse("it holds no program named \"model\"; save one with torch.export.save");
  TensorReader tensors(zip);
  const Json program = Json::parse(zip.text("models/model.json"));
  Model model = model_from_program(program, [&](const std::string& name) { return tensors.find(name); });
  model.code_hash = program.hash_without("metadata");  // That has the paths and addresses of one export.
  model.extra_files = zip.texts_in("extra/");
  return model;
}

std::optional<Values> read_sample_arguments(ZipReader& zip) {
  const std::string name = "data/sample_inputs/model.pt";
  if (!zip.contains(name) || zip.size_of(name) == 0) return std::nullopt;
  const Value sample = read_checkpoint(zip, name);
  if (children_of(sample).empty()) return std::nullopt;
  Values arguments;
  for (const Value& group : children_of(sample))
    arguments.insert(arguments.end(), children_of(group).begin(), children_of(group).end());
  return arguments;
}

}  // namespace rushlight::core::exported
