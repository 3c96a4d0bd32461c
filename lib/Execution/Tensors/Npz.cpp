//===- Npz.cpp - Reads and writes zip archives of .npy files --------------===//

#include "nn/Execution/Errors.h"
#include "nn/Execution/Tensors/NumpyFiles.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/raw_ostream.h"

#include <zip.h>

#include <deque>
#include <memory>

using namespace mlir;
using namespace mlir::nn;
using llvm::Error;
using llvm::Expected;

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;
using Entry = std::unique_ptr<zip_file_t, decltype(&zip_fclose)>;

static Source createSource(StringRef contents) {
  return {zip_source_buffer_create(contents.data(), contents.size(),
                                   /*freep=*/0, /*error=*/nullptr),
          zip_source_free};
}

static Expected<Archive> openArchive(const Source &source, int flags) {
  zip_error_t error;
  zip_error_init(&error);
  Archive archive(zip_open_from_source(source.get(), flags, &error),
                  zip_discard);
  std::string cause = zip_error_strerror(&error);
  zip_error_fini(&error);
  if (!archive)
    return makeError(
        "is truncated, or is neither a .npz archive nor safetensors ({0})",
        cause);
  // The archive has taken a reference, which the caller still holds too.
  zip_source_keep(source.get());
  return archive;
}

static Expected<HostTensor> readEntry(zip_t *archive, zip_uint64_t index) {
  zip_stat_t status;
  Entry entry(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!entry || zip_stat_index(archive, index, 0, &status) != 0)
    return makeError("cannot be read ({0})", zip_strerror(archive));
  // A false size costs nothing, since pages are only touched as they are read.
  Buffer contents = Buffer::allocate(static_cast<int64_t>(status.size));
  if (!contents)
    return makeError("out of memory: it unpacks to {0} bytes", status.size);

  // libzip compares the checksum when a read finds the end.
  zip_int64_t length = zip_fread(entry.get(), contents.data(), status.size);
  char extra = 0;
  zip_int64_t excess = length < 0 ? length : zip_fread(entry.get(), &extra, 1);
  if (excess < 0)
    return makeError("is damaged ({0})", zip_file_strerror(entry.get()));
  if (excess > 0 || length != contents.size())
    return makeError("is damaged (its size is not the stated one)");
  return parseNpy({reinterpret_cast<char *>(contents.data()), status.size});
}

Expected<NamedTensors> nn::parseNpz(StringRef contents) {
  if (contents.empty())
    return makeError("is empty");
  if (contents.starts_with("\x93NUMPY"))
    return makeError("is one .npy array, but a .npz archive is needed");
  Source source = createSource(contents);
  Expected<Archive> archive = openArchive(source, ZIP_RDONLY);
  if (!archive)
    return archive.takeError();

  NamedTensors tensors;
  for (zip_int64_t index : llvm::seq(zip_get_num_entries(archive->get(), 0))) {
    StringRef name = zip_get_name(archive->get(), index, ZIP_FL_ENC_GUESS);
    name.consume_back(".npy");
    Expected<HostTensor> tensor = readEntry(archive->get(), index);
    if (!tensor)
      return about("entry '" + name + "'", tensor.takeError());
    if (!tensors.emplace(name, *tensor).second)
      return makeError("has two entries named '{0}'", name);
  }
  return tensors;
}

Error nn::checkEntryName(StringRef name) {
  const auto *begin = name.bytes_begin();
  if (name.contains('\0') || !llvm::isLegalUTF8String(&begin, name.bytes_end()))
    return makeError("a saved name must be UTF-8 text without a "
                     "null character");
  return Error::success();
}

static bool copySource(zip_source_t *source, raw_ostream &os) {
  char piece[1 << 16];
  zip_int64_t length = 0;
  while ((length = zip_source_read(source, piece, sizeof(piece))) > 0)
    os.write(piece, length);
  return length == 0;
}

/// Adds an uncompressed entry, whose `contents` must outlive the archive.
static bool addEntry(zip_t *archive, const std::string &name,
                     StringRef contents) {
  Source source = createSource(contents);
  zip_int64_t index =
      zip_file_add(archive, name.c_str(), source.get(), ZIP_FL_ENC_GUESS);
  if (index < 0)
    return false;
  zip_source_keep(source.get());
  // A fixed date, the format's first, lets equal states give equal files.
  constexpr zip_uint16_t firstOfJanuary1980 = 1 << 5 | 1;
  return zip_set_file_compression(archive, index, ZIP_CM_STORE, 0) == 0 &&
         zip_file_set_dostime(archive, index, 0, firstOfJanuary1980, 0) == 0;
}

Error nn::writeNpz(raw_ostream &os, const NamedTensors &tensors) {
  // libzip deletes an archive without entries, so write its one record here.
  if (tensors.empty()) {
    (os << "PK\5\6").write_zeros(18);
    return Error::success();
  }

  std::deque<std::string> entries;
  Source source = createSource({});
  Expected<Archive> archive = openArchive(source, ZIP_TRUNCATE);
  if (!archive)
    return archive.takeError();
  for (const auto &[name, tensor] : tensors) {
    llvm::raw_string_ostream entry(entries.emplace_back());
    if (Error error = writeNpy(entry, tensor))
      return error;
    if (!addEntry(archive->get(), name + ".npy", entries.back()))
      return makeError("{0}", zip_strerror(archive->get()));
  }

  zip_t *closing = archive->release();
  if (zip_close(closing) != 0) {
    archive->reset(closing);
    return makeError("{0}", zip_strerror(closing));
  }
  if (zip_source_open(source.get()) != 0 || !copySource(source.get(), os))
    return makeError("{0}", zip_error_strerror(zip_source_error(source.get())));
  return Error::success();
}
