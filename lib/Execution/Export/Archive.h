//===- Archive.h - A static library of one object ---------------*- C++ -*-===//

#ifndef NN_LIB_EXECUTION_EXPORT_ARCHIVE_H
#define NN_LIB_EXECUTION_EXPORT_ARCHIVE_H

#include "mlir/Support/LLVM.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

#include <memory>
#include <string>

namespace mlir::nn::library {

/// Returns an archive that holds `object` as `name`.o, with only `symbols` left
/// global. Each library has a copy of the runtime, and a program may link many.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
makeArchive(llvm::MemoryBufferRef object, StringRef name,
            ArrayRef<std::string> symbols);

} // namespace mlir::nn::library

#endif // NN_LIB_EXECUTION_EXPORT_ARCHIVE_H
