//===- nn-runner.cpp - Compiles a program and runs it ---------------------===//

#include "Runner.h"
#include "mlir/IR/MLIRContext.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Support/Timing.h"
#include "nn/Execution/CommandLine.h"
#include "nn/Execution/Compile/ObjectCode.h"
#include "nn/Execution/Export/Library.h"
#include "nn/Execution/TargetFlags.h"
#include "nn/Runtime/Context.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/WithColor.h"

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <optional>
#include <string>

using namespace mlir;
namespace cl = llvm::cl;

namespace {
/// Members, not globals, so that `prepareCommandLine` can run first.
struct Flags {
  /// Returns the first thing wrong with the flags, or an empty string.
  std::string findError() const;
  nn::RunnerOptions getOptions() const;
  bool profiles() const { return profile || !trace.empty(); }

  cl::OptionCategory running{"Running"}, measuring{"Benchmarking"},
      checking{"Checking gradients"}, training{"Training"},
      debugging{"Debugging"}, inspecting{"Inspecting the compiler"},
      upstream{"As in mlir-runner"};

  cl::opt<std::string> program{cl::Positional, cl::Required,
                               cl::desc("<program.mlir>"), cl::cat(running)};
  cl::list<std::string> entries{
      "entry", cl::CommaSeparated, cl::value_desc("function,..."),
      cl::desc("The functions to run, or 'all' (default: main)"),
      cl::cat(running)};
  cl::list<std::string> inputs{
      "input", cl::value_desc("[name=]X.npy|random[:8x3][:low..high]"),
      cl::desc("The next argument, or the one with that nn.name"),
      cl::cat(running)};
  cl::list<std::string> outputs{
      "output", cl::value_desc("[name=]Y.npy"),
      cl::desc("The file for the next result, or the one with that nn.name"),
      cl::cat(running)};
  cl::opt<uint64_t> seed{"seed", cl::desc("The seed of random inputs"),
                         cl::cat(running)};
  cl::opt<unsigned> threads{
      "threads",
      cl::desc(
          "Threads to run on (default: OMP_NUM_THREADS, or all processors)"),
      cl::cat(running)};
  cl::opt<unsigned> printDigits{
      "print-digits", cl::init(nn::RunnerOptions().printDigits),
      cl::desc("Significant digits of printed floats (default: 6)"),
      cl::cat(running)};
  nn::TargetFlags target{running};
  cl::opt<std::string> cpu{
      "cpu", cl::init("native"), cl::value_desc("native|x86-64-v3|..."),
      cl::desc("Compile for an older processor than this one"),
      cl::cat(running)};
  cl::opt<std::string> emulator{
      "emulator", cl::value_desc("qemu-aarch64"),
      cl::desc("Run the code for --cpu in this program"), cl::cat(running)};
  cl::opt<bool> noCache{
      "no-cache",
      cl::desc("Neither read nor write the cache of compiled programs"),
      cl::cat(running)};

  cl::opt<unsigned> benchmark{"benchmark", cl::value_desc("calls"),
                              cl::desc("Time this many calls after a warm-up"),
                              cl::cat(measuring)};
  cl::opt<nn::sim::Mode> counters{
      "counters", cl::desc("Count one call's work on the simulated device"),
      cl::values(clEnumValN(nn::sim::Mode::Count, "exact", "In every block"),
                 clEnumValN(nn::sim::Mode::Sample, "sampled",
                            "In a few blocks, and run only those")),
      cl::cat(measuring)};
  cl::opt<bool> profile{"profile", cl::desc("List the CPU's kernels by time"),
                        cl::cat(measuring)};
  cl::opt<std::string> trace{
      "trace", cl::value_desc("T.json"),
      cl::desc("Write what each thread ran and when, for Perfetto"),
      cl::cat(measuring)};
  cl::opt<bool> json{"json", cl::desc("Report as one JSON object"),
                     cl::cat(measuring)};

  cl::opt<unsigned> checkOrder{
      "check-gradients", cl::value_desc("order"),
      cl::desc("Compare derivatives up to this order with central differences"),
      cl::cat(checking)};
  cl::opt<double> checkStep{
      "check-step", cl::desc("The step of the differences (default: search)"),
      cl::cat(checking)};
  cl::opt<double> checkAtol{
      "check-atol", cl::init(nn::GradientCheckOptions().absoluteTolerance),
      cl::desc("The absolute tolerance (default: 1e-7)"), cl::cat(checking)};
  cl::opt<double> checkRtol{
      "check-rtol", cl::init(nn::GradientCheckOptions().relativeTolerance),
      cl::desc("The relative tolerance (default: 1e-6)"), cl::cat(checking)};
  cl::opt<bool> checkJacobian{"check-jacobian",
                              cl::desc("Compare every entry of each Jacobian"),
                              cl::cat(checking)};
  cl::opt<bool> checkForward{
      "check-forward", cl::desc("Also compare forward mode with reverse mode"),
      cl::cat(checking)};

  cl::opt<uint64_t> steps{
      "steps", cl::desc("Call the entry this many times, feeding state back"),
      cl::cat(training)};
  cl::opt<std::string> init{"init", cl::value_desc("function"),
                            cl::desc("Makes the first state"),
                            cl::cat(training)};
  cl::opt<std::string> eval{"eval", cl::value_desc("function"),
                            cl::desc("Runs on the last state"),
                            cl::cat(training)};
  cl::opt<std::string> load{"load", cl::value_desc("S.npz|S.safetensors"),
                            cl::desc("Read the state, instead of --init"),
                            cl::cat(training)};
  cl::opt<std::string> save{"save", cl::value_desc("S.npz|S.safetensors"),
                            cl::desc("Write the last state"),
                            cl::cat(training)};
  cl::opt<uint64_t> saveEvery{"save-every", cl::value_desc("steps"),
                              cl::desc("Also write the state at this interval"),
                              cl::cat(training)};
  cl::opt<uint64_t> progressEvery{
      "progress-every", cl::value_desc("steps"),
      cl::desc("Steps between lines of progress (default: 20 lines in all)"),
      cl::cat(training)};

  cl::opt<bool> checkNan{
      "check-nan",
      cl::desc("If a result holds a NaN, name the op that made it"),
      cl::cat(debugging)};
  cl::opt<nn::GuardedEdge> guardPages{
      "guard-pages", cl::ValueOptional,
      cl::desc("Catch accesses outside the CPU's buffers"),
      cl::values(clEnumValN(nn::GuardedEdge::End, "", ""),
                 clEnumValN(nn::GuardedEdge::End, "end",
                            "From the first byte after each (default)"),
                 clEnumValN(nn::GuardedEdge::Start, "start",
                            "From the first byte before each")),
      cl::cat(debugging)};

  cl::opt<std::string> dumpLlvm{"dump-llvm", cl::value_desc("file"),
                                cl::desc("Write the optimized LLVM IR"),
                                cl::cat(inspecting)};
  cl::opt<std::string> dumpAsm{"dump-asm", cl::value_desc("file"),
                               cl::desc("Write the assembly"),
                               cl::cat(inspecting)};
  cl::opt<bool> perfMap{"perf-map",
                        cl::desc("Name compiled functions for perf"),
                        cl::cat(inspecting)};

  cl::alias entryAlias{"e", cl::desc("The same as --entry"),
                       cl::aliasopt(entries), cl::NotHidden, cl::cat(upstream)};
  cl::opt<std::string> resultType{
      "entry-point-result", cl::value_desc("void|f32|i32|i64"),
      cl::desc("Require a result of this type, and print only its value"),
      cl::cat(upstream)};
  cl::list<std::string> libraries{
      "shared-libs", cl::CommaSeparated,
      cl::desc("Has no effect: the functions that print are built in"),
      cl::cat(upstream)};
  cl::opt<unsigned> level{"O", cl::Prefix,
                          cl::desc("Has no effect: code is always optimized"),
                          cl::cat(upstream)};
};
} // namespace

static bool isGiven(const cl::Option &flag) {
  return flag.getNumOccurrences() > 0;
}

/// MLIR's and LLVM's own flags watch or change a compilation, so they need one.
static bool isHiddenFlagGiven() {
  return llvm::any_of(cl::getRegisteredOptions(), [](const auto &named) {
    return named.second->getOptionHiddenFlag() != cl::NotHidden &&
           isGiven(*named.second);
  });
}

std::string Flags::findError() const {
  auto nameOf = [](const cl::Option *flag) {
    return "--" + flag->ArgStr.str();
  };
  using Pair = std::pair<const cl::Option *, const cl::Option *>;
  if (llvm::Error error = target.parse().takeError())
    return toString(std::move(error));
  if (llvm::Error error =
          emulator.empty() ? nn::checkRunsHere(cpu) : llvm::Error::success())
    return toString(std::move(error));
  if (isGiven(emulator) && target.name != "cpu")
    return "--emulator needs --target=cpu";

  if (isGiven(resultType) &&
      !llvm::is_contained<StringRef>({"void", "f32", "i32", "i64"}, resultType))
    return "--entry-point-result=" + resultType +
           " is not void, f32, i32 or i64";
  if (isGiven(guardPages) && target.name == "cuda")
    return "--guard-pages needs --target=cpu or --target=cuda-sim";
  if (isGiven(counters) && target.name != "cuda-sim")
    return "--counters needs --target=cuda-sim";
  if (counters == nn::sim::Mode::Sample && isGiven(outputs))
    return "--counters=sampled computes no results for --output";

  const cl::Option *profiler = &profile;
  if (isGiven(trace) && !profile)
    profiler = &trace;
  if (profiles() && target.name != "cpu")
    return nameOf(profiler) + " needs --target=cpu; for a GPU, use " +
           (target.name == "cuda" ? "Nsight Systems" : "--counters=exact");
  if (profiles() && isGiven(steps) && steps == 0)
    return nameOf(profiler) + " has nothing to time with --steps=0";

  const cl::Option *measurement = &benchmark;
  if (isGiven(counters))
    measurement = &counters;
  for (auto [flag, needed] :
       std::initializer_list<Pair>{{&json, profile ? &profile : measurement},
                                   {&checkStep, &checkOrder},
                                   {&checkAtol, &checkOrder},
                                   {&checkRtol, &checkOrder},
                                   {&checkJacobian, &checkOrder},
                                   {&checkForward, &checkOrder},
                                   {&init, &steps},
                                   {&eval, &steps},
                                   {&save, &steps},
                                   {&saveEvery, &save},
                                   {&progressEvery, &steps}})
    if (isGiven(*flag) && !isGiven(*needed))
      return nameOf(flag) + " needs " + nameOf(needed);
  for (auto [flag, other] :
       std::initializer_list<Pair>{{&steps, measurement},
                                   {&steps, &checkOrder},
                                   {measurement, &checkOrder},
                                   {profiler, &checkOrder},
                                   {&counters, &benchmark},
                                   {&emulator, &benchmark},
                                   {&emulator, profiler},
                                   {&emulator, &guardPages},
                                   {&emulator, &perfMap},
                                   {std::addressof(outputs), &checkOrder}})
    if (isGiven(*flag) && isGiven(*other))
      return nameOf(flag) + " cannot be used with " + nameOf(other);
  for (const auto *flag :
       {&emulator, &init, &eval, &load, &save, &trace, &dumpLlvm, &dumpAsm})
    if (isGiven(*flag) && flag->empty())
      return nameOf(flag) + " needs a value";

  for (auto [flag, limit] : {std::pair{&threads, unsigned{NN_MAX_THREADS}},
                             {&printDigits, 17},
                             {&benchmark, 100'000'000},
                             {&checkOrder, nn::GradientCheckOptions::maxOrder}})
    if (isGiven(*flag) && (*flag < 1 || *flag > limit))
      return nameOf(flag) + " must be from 1 to " + std::to_string(limit);
  if (isGiven(saveEvery) && saveEvery == 0)
    return "--save-every must be at least 1";
  if (isGiven(saveEvery) && save == "-")
    return "--save-every needs a file, not standard output";
  if (isGiven(checkStep) && !(std::isfinite(checkStep) && checkStep > 0))
    return "--check-step must be a positive number";
  for (const auto *flag : {&checkAtol, &checkRtol})
    if (!std::isfinite(*flag) || *flag < 0)
      return nameOf(flag) + " must be a number that is not negative";
  if (isGiven(steps) && steps == 0 && !isGiven(eval) &&
      (!isGiven(save) || isGiven(outputs)))
    return "--steps=0 has no results without --eval";
  return {};
}

template <typename T>
static std::optional<T> ifGiven(const cl::opt<T> &flag) {
  return isGiven(flag) ? std::optional(flag.getValue()) : std::nullopt;
}

nn::RunnerOptions Flags::getOptions() const {
  nn::RunnerOptions options;
  options.programPath = program;
  options.entries.assign(entries.begin(), entries.end());
  options.inputs.assign(inputs.begin(), inputs.end());
  options.outputs.assign(outputs.begin(), outputs.end());
  options.resultType = resultType;
  options.seed = seed;
  options.threads = static_cast<int>(threads);
  options.printDigits = printDigits;
  options.compile.target = llvm::cantFail(target.parse());
  options.compile.target.cpu = cpu;
  options.emulator = emulator;
  options.compile.target.checkNan = checkNan;
  // The simulated device always checks every access.
  if (target.name == "cpu")
    options.guardPages = ifGiven(guardPages);
  options.compile.llvmPath = dumpLlvm;
  options.compile.assemblyPath = dumpAsm;
  options.compile.usesCache = !noCache && !isHiddenFlagGiven();
  options.compile.writePerfMap = perfMap;
  options.compile.configurePasses = applyPassManagerCLOptions;
  options.benchmarkCalls = isGiven(counters) ? 1 : ifGiven(benchmark);
  options.counting = counters;
  options.json = json;
  options.compile.target.profiles = profiles();
  options.listsKernels = profile;
  options.tracePath = trace;
  if (profiles() && !isGiven(benchmark) && !isGiven(steps))
    options.benchmarkCalls = 1;
  if (isGiven(checkOrder))
    options.gradientCheck = {checkOrder, ifGiven(checkStep), checkAtol,
                             checkRtol,  checkJacobian,      checkForward};
  options.steps = ifGiven(steps);
  options.initFunction = init;
  options.evalFunction = eval;
  options.loadPath = load;
  options.savePath = save;
  options.saveInterval = saveEvery;
  options.progressInterval = progressEvery;
  return options;
}

int main(int argc, char **argv) {
  llvm::InitLLVM initLlvm(argc, argv);
  nn::prepareCommandLine();
  Flags flags;
  cl::ParseCommandLineOptions(argc, argv, "Compiles a program and runs it\n",
                              /*Errs=*/nullptr, /*VFS=*/nullptr,
                              "NN_RUNNER_FLAGS");
  if (std::string error = flags.findError(); !error.empty()) {
    llvm::WithColor::error() << error << '\n';
    return EXIT_FAILURE;
  }

  nn::RunnerOptions options = flags.getOptions();
  options.runtimeDirectory =
      nn::getRuntimeDirectory(llvm::sys::fs::getMainExecutable(
          argv[0], reinterpret_cast<void *>(&nn::runProgram)));
  return nn::runTool([&](MLIRContext &context, TimingScope &timing) {
    return nn::runProgram(options, context, timing);
  });
}
