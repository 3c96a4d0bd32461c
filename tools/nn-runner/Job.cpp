//===- Job.cpp - One use of nn-runner -------------------------------------===//

#include "Job.h"

#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Runtime/Context.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::runner;
using llvm::Error;
using llvm::Expected;

Expected<std::vector<Signature>> Job::lookupEntries() const {
  std::vector<std::string> names = options.entries;
  if (names.empty())
    names = {"main"};
  return lookupFunctions(module, options.programPath, names);
}

Expected<Signature> Job::lookupOnlyEntry(StringRef flag) const {
  Expected<std::vector<Signature>> functions = lookupEntries();
  if (!functions)
    return functions.takeError();
  if (functions->size() != 1)
    return makeError("{0} needs one entry function, but --entry selects {1}",
                     flag, functions->size());
  return functions->front();
}

Call::Entry Code::getEntry(const Signature &function) const {
  if (emulation)
    return std::bind_front(&Emulation::call, emulation.get(),
                           std::cref(function));
  return executable.getEntry(function);
}

Expected<Code> Job::compile(ArrayRef<const Signature *> functions) const {
  CompileOptions forMachine = options.compile;
  forMachine.target.separatesTemporaries = options.guardPages.has_value();
  if (const Accelerator *device = machine.getAccelerator())
    forMachine.target.chip = device->getChip();
  Code code;
  Error error = options.emulator.empty()
                    ? Executable::compile(module, functions, forMachine, timing)
                          .moveInto(code.executable)
                    : Emulation::start(options.emulator, options.threads,
                                       module, functions, forMachine,
                                       options.runtimeDirectory, timing)
                          .moveInto(code.emulation);
  if (error)
    return error;
  return code;
}

static Error runJob(const RunnerOptions &options, llvm::SourceMgr &sources,
                    MLIRContext &mlirContext, TimingScope &timing) {
  if (options.guardPages)
    enableGuardPages(*options.guardPages);
  Expected<Machine> machine = Machine::open(options.compile.target.kind);
  if (!machine)
    return machine.takeError();
  nnContextSetThreadCount(machine->getContext(), options.threads);

  Stopwatch stopwatch;
  TimingScope parsing = timing.nest("Parse");
  auto module = parseProgram(options.programPath, sources, mlirContext);
  if (!module)
    return module.takeError();
  parsing.stop();

  Job job{options, **module, *machine, timing, stopwatch.getSeconds()};
  if (options.steps)
    return train(job);
  if (options.gradientCheck)
    return checkGradients(job, *options.gradientCheck);
  if (options.benchmarkCalls)
    return benchmarkEntry(job);
  return callEntries(job);
}

LogicalResult nn::runProgram(const RunnerOptions &options, MLIRContext &context,
                             TimingScope &timing) {
  return reportFailures(context, [&](llvm::SourceMgr &sources) {
    return runJob(options, sources, context, timing);
  });
}
