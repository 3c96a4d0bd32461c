//===- SystemFiles.cpp - What Linux says of its limits --------------------===//

#include "SystemFiles.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>

using namespace mlir::nn;
using std::optional;
using std::string;
using std::string_view;

string mlir::nn::readLines(const string &path) {
  string text = "\n";
  if (std::FILE *file = std::fopen(path.c_str(), "re")) {
    std::array<char, 4096> chunk;
    while (size_t size = std::fread(chunk.data(), 1, chunk.size(), file))
      text.append(chunk.data(), size);
    std::fclose(file);
  }
  return text;
}

optional<int64_t> mlir::nn::findNumber(string_view text, string_view key,
                                       int64_t unit) {
  size_t at = text.find(key);
  if (at != string_view::npos)
    at = text.find_first_not_of(" \t", at + key.size());
  int64_t number = 0;
  if (at == string_view::npos ||
      std::from_chars(&text[at], text.data() + text.size(), number).ec !=
          std::errc() ||
      number < 0)
    return std::nullopt;
  return std::min(number, unlimited / unit) * unit;
}

ControlGroups::ControlGroups(const string &root, const string &controller) {
  // A line is "4:cpu,cpuacct:/path" in version 1, and "0::/path" in version 2.
  string lines = readLines(root + "/proc/self/cgroup");
  size_t at = string::npos;
  for (const char *before : {":", ","})
    for (const char *after : {":", ","})
      at = std::min(at, lines.find(before + controller + after));
  isVersion1 = at != string::npos;
  at = isVersion1 ? lines.find(':', at + 1) : lines.find("\n0::");
  if (at == string::npos)
    return;
  at += isVersion1 ? 1 : 4;
  string path = lines.substr(at, lines.find('\n', at) - at);

  // A container sees its own group at the top, whatever path it is told.
  string top = root + "/sys/fs/cgroup" + (isVersion1 ? "/" + controller : "");
  folders.push_back(top);
  for (; path.size() > 1 && path.front() == '/'; path.erase(path.rfind('/')))
    folders.push_back(top + path);
}
