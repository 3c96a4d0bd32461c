//===- ProgramCache.cpp - Compiled programs, kept on disk -----------------===//
//
// An entry is a checksum of its key and of the rest, and then each object file
// after its size.
//
// So that a store need not list the directory, a ledger has one byte for each
// block of the entries. Appending to it needs no lock.
//
//===----------------------------------------------------------------------===//

#include "nn/Execution/Compile/ProgramCache.h"

#include "nn/Runtime/CacheDirectory.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <tuple>

using namespace mlir;
using namespace mlir::nn;
namespace fs = llvm::sys::fs;

/// Only files with this ending are ever removed.
static constexpr StringLiteral entrySuffix = ".nn-program";
/// Listing so few entries costs less than keeping a ledger.
static constexpr size_t fewEntries = 64;
static constexpr uint64_t blockBytes = 1024;
static constexpr uint32_t defaultMegabytes = 512;

static StringRef getVariable(const char *name) { return std::getenv(name); }

static std::nullopt_t goWithout(const Twine &reason) {
  static std::atomic<bool> hasWarned = false;
  if (!hasWarned.exchange(true))
    llvm::WithColor::warning()
        << "compiled programs are not cached: " << reason << '\n';
  return std::nullopt;
}

/// Whoever can write an entry can run code as this user.
static bool isPrivate(const fs::file_status &status) {
  return status.getUser() == geteuid() &&
         !(status.permissions() & (fs::group_write | fs::others_write));
}

std::optional<ProgramCache> ProgramCache::open() {
  SmallString<128> directory(getCacheDirectory().native());
  if (directory.empty())
    return std::nullopt;
  uint32_t megabytes = defaultMegabytes;
  if (StringRef limit = getVariable("NN_CACHE_MEGABYTES");
      !limit.empty() && limit.getAsInteger(10, megabytes))
    return goWithout("NN_CACHE_MEGABYTES=" + limit + " is not a whole number");

  bool isChosen = !getVariable("NN_CACHE_DIR").empty();
  fs::file_status status;
  std::error_code code =
      fs::create_directories(directory, /*IgnoreExisting=*/true, fs::owner_all);
  if (!code)
    code = fs::status(directory, status);
  if (!code && !fs::is_directory(status))
    code = std::make_error_code(std::errc::not_a_directory);
  // A user with no home to write to has asked for nothing.
  if (code)
    return isChosen ? goWithout(directory + ": " + code.message())
                    : std::nullopt;
  if (status.getUser() != geteuid())
    return goWithout(directory + " belongs to another user");
  if (!isPrivate(status))
    return goWithout("other users can write to " + directory);

  ProgramCache cache;
  cache.directory = directory.str();
  cache.maxBytes = uint64_t{megabytes} << 20;
  return cache;
}

std::string ProgramCache::pathOf(StringRef key) const {
  return (directory + "/" + key + entrySuffix).str();
}

static std::string checksum(StringRef key, StringRef contents) {
  llvm::BLAKE3 hash;
  hash.update(key);
  hash.update(contents);
  return llvm::toStringRef(hash.final()).str();
}

std::optional<ObjectFiles> ProgramCache::lookup(StringRef key) const {
  int file = ::open(pathOf(key).c_str(),
                    O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0)
    return std::nullopt;
  llvm::scope_exit closing([&] { close(file); });
  fs::file_status status;
  if (fs::status(file, status) || !fs::is_regular_file(status) ||
      !isPrivate(status))
    return std::nullopt;
  auto entry = llvm::MemoryBuffer::getOpenFile(file, key, status.getSize(),
                                               /*RequiresNullTerminator=*/true,
                                               /*IsVolatile=*/true);
  if (!entry)
    return std::nullopt;
  StringRef rest = (*entry)->getBuffer().substr(LLVM_BLAKE3_OUT_LEN);
  if (!(*entry)->getBuffer().starts_with(checksum(key, rest)))
    return std::nullopt;

  ObjectFiles objects;
  while (rest.size() >= sizeof(uint64_t)) {
    uint64_t size = llvm::support::endian::read64le(rest.data());
    rest = rest.drop_front(sizeof(size));
    objects.push_back(
        llvm::MemoryBuffer::getMemBufferCopy(rest.take_front(size)));
    rest = rest.substr(size);
  }
  futimens(file, /*times=*/nullptr);
  return objects;
}

void ProgramCache::store(StringRef key, const ObjectFiles &objects) const {
  std::string contents;
  llvm::raw_string_ostream bytes(contents);
  for (const std::unique_ptr<llvm::MemoryBuffer> &object : objects) {
    llvm::support::endian::write<uint64_t>(bytes, object->getBufferSize(),
                                           llvm::endianness::little);
    bytes << object->getBuffer();
  }
  // The ledger misses what a killed writer or the user has done since.
  fs::file_status ledger, folder;
  bool isCurrent =
      !fs::status(getLedgerPath(), ledger) && !fs::status(directory, folder) &&
      folder.getLastModificationTime() <= ledger.getLastModificationTime();

  uint64_t size = contents.size() + LLVM_BLAKE3_OUT_LEN;
  uint64_t added = size > maxBytes ? 0 : llvm::divideCeil(size, blockBytes);
  if (added)
    writeEntry(key, contents);
  if (isCurrent && (ledger.getSize() + added) * blockBytes <= maxBytes)
    return countBlocks(added);
  removeLeastRecentlyUsed();
}

std::string ProgramCache::getLedgerPath() const {
  return directory + "/.usage";
}

void ProgramCache::countBlocks(uint64_t count) const {
  int file = ::open(getLedgerPath().c_str(),
                    O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW |
                        O_NONBLOCK,
                    S_IRUSR | S_IWUSR);
  if (file < 0)
    return;
  llvm::raw_fd_ostream os(file, /*shouldClose=*/true);
  os << std::string(count, '.');
  os.close();
  os.clear_error();
}

void ProgramCache::writeEntry(StringRef key, StringRef contents) const {
  // What a killed writer leaves is never read, and ages like any other entry.
  std::string partial = pathOf("partial-XXXXXX");
  int file = mkostemps(partial.data(), entrySuffix.size(), O_CLOEXEC);
  if (file < 0)
    return;
  llvm::raw_fd_ostream os(file, /*shouldClose=*/true);
  os << checksum(key, contents) << contents;
  os.close();
  std::string path = pathOf(key);
  // A rename replaces whatever has the entry's name, except a directory.
  if (fs::get_file_type(path, /*Follow=*/false) ==
      fs::file_type::directory_file)
    std::ignore = fs::remove_directories(path);
  if (os.has_error() || fs::rename(partial, path))
    unlink(partial.c_str());
  os.clear_error();
}

void ProgramCache::removeLeastRecentlyUsed() const {
  std::vector<std::tuple<llvm::sys::TimePoint<>, std::string, uint64_t>>
      entries;
  uint64_t total = 0;
  std::error_code code;
  for (fs::directory_iterator next(directory, code), end; next != end && !code;
       next.increment(code)) {
    if (!StringRef(next->path()).ends_with(entrySuffix))
      continue;
    if (llvm::ErrorOr<fs::basic_file_status> status = next->status()) {
      uint64_t size = llvm::alignTo(status->getSize(), blockBytes);
      entries.emplace_back(status->getLastModificationTime(), next->path(),
                           size);
      total += size;
    }
  }
  // Leaving room lets a full cache go many stores without another listing.
  uint64_t goal = total > maxBytes ? maxBytes - maxBytes / 8 : maxBytes;
  llvm::sort(entries);
  for (const auto &[time, path, size] : entries) {
    if (total <= goal)
      break;
    unlink(path.c_str());
    total -= size;
  }
  unlink(getLedgerPath().c_str());
  if (entries.size() > fewEntries)
    countBlocks(total / blockBytes);
}
