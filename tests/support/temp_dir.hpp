#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>

namespace pillion::test {

/// A directory that is removed with all it holds.
class TempDir {
 public:
  TempDir() : path_(std::filesystem::temp_directory_path() / "pillion-test-XXXXXX") {
    if (::mkdtemp(path_.data()) == nullptr) std::abort();
  }
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + '/' + name; }

  /// Writes a file in the directory and returns its path.
  std::string write(const std::string& name, std::string_view content) const {
    std::ofstream(*this / name, std::ios::binary) << content;
    return *this / name;
  }

 private:
  std::string path_;
};

}  // namespace pillion::test
