//===- Emulation.cpp - Compiled code that runs in an emulator -------------===//

#include "Emulation.h"

#include "nn/Execution/Errors.h"
#include "nn/Runtime/Failure.h"
#include "llvm/ADT/SmallString.h"

#include <fcntl.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;

llvm::Expected<std::unique_ptr<Emulation>>
Emulation::start(StringRef emulator, int threads, ModuleOp module,
                 ArrayRef<const Signature *> functions,
                 const CompileOptions &compile, StringRef runtimeDirectory,
                 TimingScope &timing) {
  auto program = llvm::sys::findProgramByName(emulator);
  if (!program)
    return makeError("--emulator={0} is not a program", emulator);
  SmallString<128> path;
  if (std::error_code code =
          llvm::sys::fs::createTemporaryFile("nn-runner", "", path))
    return about("a temporary file cannot be made",
                 llvm::errorCodeToError(code));
  auto emulation = std::make_unique<Emulation>();
  emulation->server.setFile(path);
  llvm::append_range(emulation->functions, llvm::make_pointee_range(functions));
  LibraryOptions options;
  options.path = path.str();
  options.compile = compile;
  options.runtimeDirectory = runtimeDirectory;
  if (Error error =
          writeCallServer(module, emulation->functions, options, timing))
    return error;

  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  // The child stops when this end closes, so it must have no copy of it.
  fcntl(ends[0], F_SETFD, FD_CLOEXEC);
  emulation->channel.socket = ends[0];
  std::string reason;
  emulation->process = llvm::sys::ExecuteNoWait(
      *program,
      {*program, path, std::to_string(ends[1]), std::to_string(threads)},
      /*Env=*/std::nullopt, /*Redirects=*/{}, /*MemoryLimit=*/0, &reason);
  close(ends[1]);
  if (!reason.empty())
    return makeError("--emulator={0}: {1}", emulator, reason);
  return emulation;
}

Emulation::~Emulation() {
  close(channel.socket);
  if (process.Pid != llvm::sys::ProcessInfo::InvalidPid)
    llvm::sys::Wait(process, /*SecondsToWait=*/std::nullopt);
}

bool Emulation::request(const Signature &function, const NnTensor *arguments,
                        const NnTensor *results) const {
  auto sendNumber = [&](int64_t number) {
    return channel.send(&number, sizeof(number));
  };
  auto sendArgument = [&](const Parameter &argument) {
    return channel.send(arguments[argument.position]);
  };
  auto sendDonor = [&](const Parameter &result) {
    const Parameter *donor = function.findArgument(result.name);
    return donor && arguments[donor->position].data ==
                        results[result.position].data
               ? sendNumber(donor->position)
               : sendNumber(-1);
  };
  auto isCalled = [&](const Signature &each) {
    return each.name == function.name;
  };
  return sendNumber(llvm::find_if(functions, isCalled) - functions.begin()) &&
         llvm::all_of(function.arguments, sendArgument) &&
         llvm::all_of(function.results, sendDonor);
}

NnStatus Emulation::call(const Signature &function, NnContext *context,
                         const NnTensor *arguments, NnTensor *results) const {
  nnRtBeginCall(context, /*bytes=*/0);
  std::string error;
  auto placeError = [&](int64_t bytes) {
    error.resize(bytes);
    return error.data();
  };
  auto receiveResult = [&](const Parameter &result) {
    NnTensor place = results[result.position];
    return channel.receive(results[result.position], [&](int64_t bytes) {
      return nnRtPlaceResult(context, &place, bytes);
    });
  };
  NnTensor text;
  if (!request(function, arguments, results) ||
      !channel.receive(text, placeError) ||
      (error.empty() && !llvm::all_of(function.results, receiveResult)))
    error = "error: the emulator has stopped";
  if (!error.empty())
    setFailure(context, NN_CHECK_FAILED, error);
  return nnRtStatus(context);
}
