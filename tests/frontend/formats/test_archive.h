#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>

#include "frontend/formats/zip.h"
#include "runtime/support/system.h"

// Writes pickles and TorchScript archives, as PyTorch would and as it would not.

namespace rushlight::fixtures {

template <class T>
std::string bytes_of(const std::vector<T>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(T)};
}

namespace pickle {

inline std::string file(const std::string& value) { return "\x80\x02" + value + "."; }
inline std::string boolean(bool flag) { return flag ? "\x88" : "\x89"; }
inline std::string integer(int64_t number) { return "\x8a\x08" + bytes_of<int64_t>({number}); }
inline std::string real(double number) {
  const std::string bytes = bytes_of<double>({number});
  return "G" + std::string(bytes.rbegin(), bytes.rend());
}
inline std::string text(const std::string& given) {
  return "X" + bytes_of<uint32_t>({static_cast<uint32_t>(given.size())}) + given;
}
inline std::string global(const std::string& module, const std::string& name) {
  return "c" + module + "\n" + name + "\n";
}
inline std::string tuple(const std::string& items) { return "(" + items + "t"; }
inline std::string list(const std::string& items) { return "](" + items + "e"; }
inline std::string call(const std::string& callee, const std::string& arguments) {
  return callee + tuple(arguments) + "R";
}
inline std::string put(char key) { return {'q', key}; }
inline std::string get(char key) { return {'h', key}; }

inline std::string integers(const std::vector<int64_t>& numbers) {
  std::string items;
  for (const int64_t number : numbers) items += integer(number);
  return items;
}

using Fields = std::vector<std::pair<std::string, std::string>>;

inline std::string dict(const Fields& fields) {
  std::string items;
  for (const auto& [name, value] : fields) items += text(name) + value;
  return "}(" + items + "u";
}

inline std::string object(const std::string& name, const std::string& state) {
  return global("__torch__", name) + ")\x81" + state + "b";
}

inline std::string storage(const std::string& key, int64_t length, const std::string& type = "Float",
                           const std::string& device = "cpu") {
  return tuple(text("storage") + global("torch", type + "Storage") + text(key) + text(device) +
               integer(length)) +
         "Q";
}

inline std::string tensor(const std::string& storage, int64_t offset, const std::vector<int64_t>& sizes,
                          const std::vector<int64_t>& strides) {
  return call(global("torch._utils", "_rebuild_tensor_v2"),
              storage + integer(offset) + tuple(integers(sizes)) + tuple(integers(strides)) + boolean(false) +
                  call(global("collections", "OrderedDict"), ""));
}

}  // namespace pickle

/// A path that is removed afterwards.
class TemporaryFile {
 public:
  TemporaryFile() {
    static int count = 0;
    path_ = testing::TempDir() + "rushlight é " + std::to_string(core::process_id()) + "-" +
            std::to_string(++count);
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    std::error_code ignored;
    std::filesystem::remove(native(), ignored);
  }

  const std::string& path() const { return path_; }
  void write(const std::string& bytes) const { std::ofstream(native(), std::ios::binary) << bytes; }
  std::string read() const {
    return (std::ostringstream() << std::ifstream(native(), std::ios::binary).rdbuf()).str();
  }

 private:
  std::filesystem::path native() const { return core::native_path(path_); }

  std::string path_;
};

inline std::string zipped(const core::ZipFiles& files, bool deflate = false) {
  const TemporaryFile file;
  core::write_zip(file.path(), files, deflate);
  return file.read();
}

class Archive {
 public:
  explicit Archive(const std::string& code)
      : files{{"version", "3\n"}, {"constants.pkl", pickle::file(")")}, {"code/__torch__.py", code}} {}

  /// Stores a row-major float32 tensor and returns its pickle.
  std::string tensor(const std::vector<int64_t>& sizes, const std::vector<float>& elements) {
    const std::string key = std::to_string(files.size());
    files["data/" + key] = bytes_of(elements);
    std::vector<int64_t> strides(sizes.size(), 1);
    for (size_t dim = sizes.size(); dim-- > 1;) strides[dim - 1] = strides[dim] * sizes[dim];
    return pickle::tensor(pickle::storage(key, static_cast<int64_t>(elements.size())), 0, sizes, strides);
  }

  /// The root is an object of the class M.
  void set_root(const pickle::Fields& fields) {
    files["data.pkl"] = pickle::file(pickle::object("M", pickle::dict(fields)));
  }

  std::string bytes(const std::string& folder = "model/", bool deflate = false) const {
    core::ZipFiles named;
    for (const auto& [name, contents] : files) named.emplace_back(folder + name, contents);
    return zipped(named, deflate);
  }

  std::map<std::string, std::string> files;
};

}  // namespace rushlight::fixtures

/// Expects the statement to throw a `Kind` whose message holds `part`.
#define EXPECT_THROW_SAYING(statement, Kind, part) \
  EXPECT_THAT([&] { statement; }, testing::ThrowsMessage<Kind>(testing::HasSubstr(part)))
