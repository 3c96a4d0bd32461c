//===- Archive.cpp - A static library of one object -----------------------===//

#include "Archive.h"

#include "llvm/ObjCopy/ConfigManager.h"
#include "llvm/ObjCopy/ObjCopy.h"
#include "llvm/Object/ArchiveWriter.h"

using namespace mlir;
using llvm::Error;
namespace objcopy = llvm::objcopy;

llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
nn::library::makeArchive(llvm::MemoryBufferRef object, StringRef name,
                         ArrayRef<std::string> symbols) {
  objcopy::ConfigManager config;
  for (StringRef symbol : symbols)
    if (Error error = config.Common.SymbolsToKeepGlobal.addMatcher(
            objcopy::NameOrPattern::create(symbol, objcopy::MatchStyle::Literal,
                                           [](Error error) { return error; })))
      return error;
  auto binary = llvm::object::createBinary(object);
  if (!binary)
    return binary.takeError();
  std::string localized, member = name.str() + ".o";
  llvm::raw_string_ostream os(localized);
  if (Error error = objcopy::executeObjcopyOnBinary(config, **binary, os))
    return error;
  return llvm::writeArchiveToBuffer(llvm::NewArchiveMember({localized, member}),
                                    llvm::SymtabWritingMode::NormalSymtab,
                                    llvm::object::Archive::K_GNU,
                                    /*Deterministic=*/true, /*Thin=*/false);
}
