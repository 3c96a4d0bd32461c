//===- CacheKey.cpp - All that a compiled program depends on --------------===//

#include "nn/Execution/Compile/ProgramCache.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Pass/PassManager.h"
#include "nn/Codegen/GPU/Passes.h"
#include "nn/Runtime/CudaLibraries/Advice.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/HashBuilder.h"
#include "llvm/TargetParser/Host.h"

#include <link.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::nn;

using Hash = llvm::HashBuilder<llvm::BLAKE3, llvm::endianness::native>;

static StringRef findBuildId(const char *notes, size_t size, size_t alignment) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const auto &note = *reinterpret_cast<const ElfW(Nhdr) *>(notes + at);
    StringRef owner(notes + at + sizeof(note), note.n_namesz);
    at = llvm::alignTo(at + sizeof(note) + note.n_namesz, alignment);
    if (note.n_type == NT_GNU_BUILD_ID && owner == StringRef("GNU\0", 4))
      return {notes + at, note.n_descsz};
    at = llvm::alignTo(at + note.n_descsz, alignment);
  }
  return {};
}

/// The linker's hash of the loaded file that holds `function`, if it has one.
/// The file on disk may have been replaced since it was loaded.
template <typename Function>
static StringRef buildIdOf(Function *function) {
  struct Search {
    uintptr_t address;
    StringRef id;
  } search{reinterpret_cast<uintptr_t>(function), {}};
  auto visit = [](dl_phdr_info *file, size_t, void *opaque) -> int {
    Search &search = *static_cast<Search *>(opaque);
    ArrayRef segments(file->dlpi_phdr, file->dlpi_phnum);
    if (llvm::none_of(segments, [&](const auto &segment) {
          return segment.p_type == PT_LOAD &&
                 search.address - file->dlpi_addr - segment.p_vaddr <
                     segment.p_memsz;
        }))
      return 0;
    for (const auto &segment : segments)
      if (segment.p_type == PT_NOTE && search.id.empty())
        search.id = findBuildId(
            // NOLINTNEXTLINE(performance-no-int-to-ptr)
            reinterpret_cast<const char *>(file->dlpi_addr + segment.p_vaddr),
            segment.p_memsz, std::max<size_t>(segment.p_align, 4));
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.id;
}

static LogicalResult addCompiler(Hash &hash) {
  for (StringRef id : {buildIdOf(&findBuildId), buildIdOf(&writeBytecodeToFile),
                       buildIdOf(&llvm::sys::getProcessTriple)}) {
    if (id.empty())
      return failure();
    hash.add(id);
  }
  return success();
}

static void addProcessor(Hash &hash) {
  SmallVector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    if (feature.getValue())
      features.push_back(feature.getKey().str());
  llvm::sort(features);
  hash.add(llvm::sys::getHostCPUName(), llvm::join(features, ","));
#ifdef _SC_LEVEL2_CACHE_SIZE
  for (int level :
       {_SC_LEVEL1_DCACHE_SIZE, _SC_LEVEL2_CACHE_SIZE, _SC_LEVEL3_CACHE_SIZE})
    hash.add(sysconf(level));
#endif
}

/// The pipeline's text has every option of every pass, so none can be missed.
static void addOptions(Hash &hash, const TargetOptions &target) {
  OpPassManager passes(ModuleOp::getOperationName());
  target.buildPipeline(passes);
  std::string text;
  llvm::raw_string_ostream os(text);
  passes.printAsTextualPipeline(os);
  hash.add(text, target.cpu);
}

/// A GPU's code also depends on the toolkit, and on what the libraries take.
static void addNvidiaFiles(Hash &hash, const TargetOptions &target) {
  for (const std::string &path :
       {findLibdevice(), findToolkit() + "/bin/ptxas"})
    if (llvm::sys::fs::file_status file; !llvm::sys::fs::status(path, file))
      hash.add(path, file.getSize(),
               llvm::sys::toTimeT(file.getLastModificationTime()));
  if (target.cudnn != CudnnMode::Never)
    hash.add(cuda::describeLibraries(target.chip));
}

std::optional<std::string>
nn::getCacheKey(ModuleOp module, ArrayRef<const Signature *> functions,
                const TargetOptions &target) {
  Hash hash;
  std::string bytecode;
  llvm::raw_string_ostream os(bytecode);
  if (failed(addCompiler(hash)) || failed(writeBytecodeToFile(module, os)))
    return std::nullopt;
  hash.add(bytecode);
  addProcessor(hash);
  addOptions(hash, target);
  if (target.kind != Target::Cpu)
    addNvidiaFiles(hash, target);
  for (const Signature *function : functions)
    hash.add(function->name);
  return llvm::toHex(hash.getHasher().final(), /*LowerCase=*/true);
}

std::optional<std::string> nn::getCacheKey(StringRef description) {
  Hash hash;
  if (failed(addCompiler(hash)))
    return std::nullopt;
  hash.add(StringRef("described"), description);
  return llvm::toHex(hash.getHasher().final(), /*LowerCase=*/true);
}
