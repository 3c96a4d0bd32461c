//===- AvailableMemory.cpp - What the system has left to give -------------===//

#include "AvailableMemory.h"

#include "SystemFiles.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

using namespace mlir::nn;
using std::optional;
using std::string;
using std::string_view;

/// What a group may still take, by the files of a limit and of its use.
static int64_t findRoom(const string &limitPath, const string &usePath) {
  int64_t limit = findNumber(readLines(limitPath), "\n").value_or(unlimited);
  if (limit == unlimited)
    return unlimited;
  return limit - findNumber(readLines(usePath), "\n").value_or(0);
}

/// Cached files count as used, but give way.
static int64_t findCached(const string &folder, const string &prefix) {
  string lines = readLines(folder + "/memory.stat");
  return findNumber(lines, "\n" + prefix + "active_file ").value_or(0) +
         findNumber(lines, "\n" + prefix + "inactive_file ").value_or(0);
}

static int64_t measureVersion1(const string &folder, int64_t freeSwap) {
  auto room = [&](const string &name) {
    return findRoom(folder + name + ".limit_in_bytes",
                    folder + name + ".usage_in_bytes");
  };
  int64_t memory = room("/memory");
  if (memory == unlimited)
    return unlimited;
  return std::min(memory + freeSwap, room("/memory.memsw")) +
         findCached(folder, "total_");
}

static int64_t measureVersion2(const string &folder, int64_t freeSwap) {
  auto room = [&](const string &name) {
    return findRoom(folder + name + ".max", folder + name + ".current");
  };
  int64_t memory = room("/memory");
  if (memory == unlimited)
    return unlimited;
  return memory + std::min(freeSwap, room("/memory.swap")) +
         findCached(folder, "");
}

/// The least room of the process's group and those around it.
static int64_t measureGroups(const string &root, int64_t freeSwap) {
  ControlGroups groups(root, "memory");
  auto measure = groups.isVersion1 ? measureVersion1 : measureVersion2;
  int64_t least = unlimited;
  for (const string &folder : groups.folders)
    least = std::min(least, measure(folder, freeSwap));
  return least;
}

static optional<int64_t> readSetting() {
  const char *setting = std::getenv("NN_MEMORY_MEGABYTES");
  if (!setting ||
      string_view(setting).find_first_not_of("0123456789") != string_view::npos)
    return std::nullopt;
  return findNumber(setting, "", int64_t{1} << 20);
}

optional<int64_t> mlir::nn::measureAvailableMemory(const string &root) {
  constexpr int64_t kB = 1024;
  if (optional<int64_t> allowed = readSetting()) {
    string status = readLines(root + "/proc/self/status");
    return std::max<int64_t>(
        *allowed - findNumber(status, "\nRssAnon:", kB).value_or(0), 0);
  }
  string machine = readLines(root + "/proc/meminfo");
  int64_t freeSwap = findNumber(machine, "\nSwapFree:", kB).value_or(0);
  int64_t least = std::min(
      findNumber(machine, "\nMemAvailable:", kB).value_or(unlimited) + freeSwap,
      measureGroups(root, freeSwap));
  if (least >= unlimited)
    return std::nullopt;
  return std::max<int64_t>(least, 0);
}
