//===- SystemFiles.h - What Linux says of its limits ------------*- C++ -*-===//

#ifndef NN_LIB_RUNTIME_SYSTEMFILES_H
#define NN_LIB_RUNTIME_SYSTEMFILES_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mlir::nn {

/// Version 1 of control groups spells "no limit" as a number above this.
constexpr int64_t unlimited = int64_t{1} << 60;

/// Starts with a line break, so that every line follows one. A file that cannot
/// be read is empty.
std::string readLines(const std::string &path);

/// Returns the number that follows `key` in `text`, times `unit`.
std::optional<int64_t> findNumber(std::string_view text, std::string_view key,
                                  int64_t unit = 1);

/// The folders of the process's control group and of those around it.
struct ControlGroups {
  /// `root` is put before each path, for tests.
  ControlGroups(const std::string &root, const std::string &controller);

  bool isVersion1 = false;
  std::vector<std::string> folders;
};

} // namespace mlir::nn

#endif // NN_LIB_RUNTIME_SYSTEMFILES_H
