//===- Installed.cpp - Find NVIDIA's files where pip puts them ------------===//

#include "nn/Runtime/Installed.h"

#include <dlfcn.h>
#include <glob.h>
#include <sys/auxv.h>

#include <bit>
#include <cstdlib>
#include <filesystem>
#include <vector>

using namespace mlir::nn;
namespace fs = std::filesystem;

static std::string escaped(const fs::path &folder) {
  std::string pattern;
  for (char letter : folder.string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos)
      pattern += '\\';
    pattern += letter;
  }
  return pattern;
}

static std::vector<std::string> listPackageFolders(const void *neighbour) {
  std::vector<std::string> patterns;
  for (const void *code : {neighbour, reinterpret_cast<const void *>(&escaped)})
    if (Dl_info file; dladdr(code, &file))
      for (fs::path folder = file.dli_fname; folder.has_relative_path();
           folder = folder.parent_path())
        if (folder.filename().string().ends_with("-packages"))
          patterns.push_back(escaped(folder));

  // Unlike /proc/self/exe, this is a virtual environment's own link to Python.
  fs::path program = std::bit_cast<const char *>(getauxval(AT_EXECFN));
  std::vector<fs::path> prefixes;
  if (program.filename().string().starts_with("python") &&
      program.parent_path().filename() == "bin")
    prefixes.push_back(program.parent_path() / "..");
  for (const char *variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (const char *prefix = std::getenv(variable); prefix && *prefix)
      prefixes.emplace_back(prefix);
  for (const fs::path &prefix : prefixes)
    patterns.push_back(escaped(prefix) + "/lib/python3*/site-packages");
  return patterns;
}

std::string cuda::findInPackages(std::string_view pattern,
                                 const void *neighbour) {
  std::string found;
  for (const std::string &folder : listPackageFolders(neighbour)) {
    glob_t matches = {};
    if (found.empty() &&
        glob((folder + '/').append(pattern).c_str(), 0, nullptr, &matches) == 0)
      found = matches.gl_pathv[0];
    globfree(&matches);
  }
  return found;
}
