#include "frontend/formats/npy.h"

#include "runtime/ir/text/value_text.h"
#include "tests/frontend/formats/test_archive.h"

namespace rushlight::core {
namespace {

using fixtures::bytes_of;

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool fortran = false, char version = 1) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type,
                                         fortran ? "True" : "False", shape);
  const std::string length = bytes_of<size_t>({header.size()}).substr(0, version == 1 ? 2 : 4);
  return std::string("\x93NUMPY") + version + '\0' + length + header + data;
}

std::string read(const std::string& bytes) { return to_text(read_npy(Input::over(bytes))); }

TEST(Npy, ReadsEachFormatOrderAndByteOrder) {
  const std::string data = bytes_of<int16_t>({1, 2, 3, 4, 5, 6});
  for (const char version : {1, 2, 3}) {
    EXPECT_EQ(read(npy("<i2", "(2, 3)", data, false, version)), "int16[2, 3] [[1, 2, 3], [4, 5, 6]]");
  }
  EXPECT_EQ(read(npy("<i2", "(2, 3)", data, true)), "int16[2, 3] [[1, 3, 5], [2, 4, 6]]");
  EXPECT_EQ(read(npy(">i2", "(2,)", data)), "int16[2] [256, 512]");
  EXPECT_EQ(read(npy("|b1", "()", "\1")), "bool[] True");
  EXPECT_EQ(read(npy("<f8", "(0, 3)", "")), "float64[0, 3] []");
}

TEST(Npy, NamesWhatIsWrong) {
  EXPECT_THROW_SAYING(read("hello"), Error, "no .npy file");
  EXPECT_THROW_SAYING(read(npy("<f4", "(1000000000000,)", "")), Error, "ends before");
  EXPECT_THROW(read(npy("<c16", "(576460752303423488,)", "")), Error);
  EXPECT_THROW_SAYING(read(npy("<f4", "(-1,)", "")), Error, "negative");
  EXPECT_THROW_SAYING(read(npy("<f4", "(2", "")), Error, "shape");
  EXPECT_THROW_SAYING(read(npy("<U2", "()", "12345678")), Error, "\"<U2\" is not supported");
  EXPECT_THROW_SAYING(read(npy("<f4", "()", "1234", false, 4)), Error, "format is 4");
}

TEST(Npz, HoldsWhatWasWritten) {
  const TensorRef tensor = read_npy(Input::over(npy("<f4", "(1, 2)", bytes_of<float>({0.5, -2}))));
  const fixtures::TemporaryFile file;
  write_npz(file.path(), {{"a", tensor}});
  const Input input = Input::open(file.path());
  EXPECT_EQ(read(ZipReader(input).text("a.npy")), "float32[1, 2] [[0.5, -2]]");
  EXPECT_THROW_SAYING(write_npz(file.path() + "/below", {}), Error, "cannot be written");
}

}  // namespace
}  // namespace rushlight::core
