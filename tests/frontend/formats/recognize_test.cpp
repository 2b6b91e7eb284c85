#include "frontend/formats/recognize.h"

#include "frontend/formats/load.h"
#include "tests/frontend/formats/test_archive.h"

namespace rushlight::core {
namespace {

using namespace std::string_literals;
using fixtures::zipped;

void expect_named(const std::string& bytes, const std::string& name) {
  using namespace testing;
  EXPECT_THAT([&] { load_model(Input::over(bytes, "f.pt"), {}); },
              ThrowsMessage<Error>(AllOf(StartsWith("cannot load f.pt: it is "), HasSubstr(name),
                                         HasSubstr("; "), Not(HasSubstr("\n")))));
}

TEST(Recognize, NamesFilesThatAreNoModels) {
  expect_named("", "empty");
  expect_named("version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS");
  expect_named("\n<!DOCTYPE html>\n<html>", "HTML");
  expect_named("{\"a\": 1}", "JSON");
  expect_named("Not Found", "text");
  expect_named("\x08\x09\x12\x07pytorch", "ONNX");
  expect_named("\x40\0\0\0\0\0\0\0{\"w\":{"s, "safetensors");
  expect_named("\x80\0\0\0\0\0\0\0{\"w\":{"s, "safetensors");
  expect_named("\x93NUMPY\1\0"s, ".npy");
  expect_named("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9", "torch.save");
  expect_named("\x80\x04\x95\r\0\0\0\0\0\0\0\x8a\x0a\x6c\xfc\x9c\x46\xf9"s, "torch.save");
  expect_named(std::string(5000, '\0'), "unfinished download");
  expect_named("\x1f\x8b\x08", "gzip");
  expect_named("\1\2\3", "binary data");
}

TEST(Recognize, NamesArchivesThatAreNoModels) {
  expect_named(zipped({{"c/data.pkl", ""}, {"c/data/0", ""}}), "torch.save checkpoint");
  expect_named(zipped({{"m/model.json", ""}}), "before PyTorch 1.3");
  expect_named(zipped({{"e/serialized_exported_program.json", ""}}), "before PyTorch 2.8");
  expect_named(zipped({{"e/archive_format", "pt2"}, {"e/data/aotinductor/model/a.so", ""}}), "AOTInductor");
  expect_named(zipped({{"x.npy", ""}}), ".npz");
  expect_named(zipped({{"model.pt", ""}}), "unpack");
  expect_named(zipped({}), "zip archive");
}

TEST(Recognize, NamesACutOffDownload) {
  const std::string whole = zipped({{"m/constants.pkl", "contents"}});
  const size_t end_record = whole.rfind("PK\5\6");
  for (size_t length = 4; length <= end_record; length += 7) expect_named(whole.substr(0, length), "cut-off");
}

TEST(Recognize, NamesPathsThatAreNoFiles) {
  EXPECT_THROW_SAYING(Input::open(fixtures::TemporaryFile().path()), Error, "does not exist");
  EXPECT_THROW_SAYING(Input::open(testing::TempDir()), Error, "is a folder");
}

TEST(Recognize, TellsScriptFromIr) {
  EXPECT_EQ(recognize(Input::over("def f(x):\n  return x\n")), FileKind::Script);
  EXPECT_EQ(recognize(Input::over("\xef\xbb\xbfimport torch\r\n\r\ndef f(x):\r\n\treturn x\r\n")),
            FileKind::Script);
  EXPECT_EQ(recognize(Input::over("\xef\xbb\xbf# déjà vu\r\n  graph(%x : Tensor):\r\n  return (%x)")),
            FileKind::Ir);
}

}  // namespace
}  // namespace rushlight::core
