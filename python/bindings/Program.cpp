//===- Program.cpp - Parsing, compiling and exporting ---------------------===//

#include "Bindings.h"
#include "CompilerWatch.h"
#include "nn-c/Cache.h"
#include "nn-c/Pullback.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

using namespace nn::python;
using namespace nb::literals;

using Positions = std::vector<size_t>;
using Strings = std::vector<std::string>;

namespace {
struct Program {
  explicit Program(NnProgram *program) : program(program, nnProgramDestroy) {}
  const NnProgram *get() const { return program.get(); }

  std::unique_ptr<NnProgram, decltype(&nnProgramDestroy)> program;
};
} // namespace

static const char *toC(std::string_view terminated) {
  if (terminated.find('\0') != std::string_view::npos)
    throw nb::value_error("embedded null character");
  return terminated.data();
}

static const char *toC(const nb::bytes &text) {
  return toC({text.c_str(), text.size()});
}

static std::vector<const char *> toC(const Strings &strings) {
  std::vector<const char *> pointers;
  for (const std::string &text : strings)
    pointers.push_back(toC(text));
  return pointers;
}

static void collect(const char *text, size_t size, void *strings) {
  static_cast<Strings *>(strings)->emplace_back(text, size);
}

using Bytes =
    nb::ndarray<const uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

static Program parse(const nb::bytes &source, const nb::bytes &name,
                     const std::map<std::string, Bytes> &arrays) {
  std::vector<NnResource> resources;
  for (const auto &[key, bytes] : arrays)
    resources.push_back({toC(key), bytes.data(), bytes.size()});
  const char *text = source.c_str(), *file = toC(name);
  size_t size = source.size();
  NnProgram *program = nullptr;
  runCompiler([&] {
    return nnProgramParseWithResources(text, size, file, resources.data(),
                                       resources.size(), &program);
  });
  return Program(program);
}

static nb::list listFunctions(const Program &self) {
  nb::list names;
  for (size_t index = 0; index < nnProgramGetFunctionCount(self.get()); ++index)
    names.append(decode(nnProgramGetFunctionName(self.get(), index)));
  return names;
}

static nb::str print(const Program &self, bool locations) {
  Strings text;
  runCompiler(
      [&] { return nnProgramPrint(self.get(), locations, collect, &text); });
  return decode(text.front());
}

static Program derive(const Program &self) {
  NnProgram *derived = nullptr;
  runCompiler([&] { return nnProgramDerive(self.get(), &derived); });
  return Program(derived);
}

static NnPositions view(const Positions &positions) {
  return {positions.data(), positions.size()};
}

static Positions copy(NnPositions positions) {
  return {positions.values, positions.values + positions.count};
}

static nb::tuple adopt(const NnDerivedProgram &derived) {
  Program program(derived.program);
  return nb::make_tuple(std::move(program), copy(derived.dynamicAxes),
                        copy(derived.arguments), copy(derived.results));
}

static nb::tuple returnResiduals(const Program &self, const std::string &name,
                                 NnTarget target, const Positions &wrt,
                                 const Positions &volatiles,
                                 const Positions &transients) {
  const char *symbol = toC(name);
  NnDerivedProgram derived{};
  runCompiler([&] {
    return nnProgramReturnResiduals(self.get(), symbol, target, view(wrt),
                                    {view(volatiles), view(transients)},
                                    &derived);
  });
  return adopt(derived);
}

static nb::tuple pullBack(const Program &self, const std::string &name,
                          size_t residualCount, const Positions &given,
                          const Positions &wrt, bool isJoint,
                          const Positions &watched, const Positions &stops) {
  const char *symbol = toC(name);
  NnPullbackOptions options{residualCount, view(given),   view(wrt),
                            isJoint,       view(watched), view(stops)};
  NnDerivedProgram derived{};
  runCompiler([&] {
    return nnProgramPullBack(self.get(), symbol, &options, &derived);
  });
  return adopt(derived);
}

static nb::tuple split(const Program &self, const std::string &name,
                       const Positions &lateArguments,
                       const Positions &lateResults, const Positions &volatiles,
                       const Positions &transients) {
  const char *symbol = toC(name);
  NnSplitOptions options{lateArguments.data(),
                         lateArguments.size(),
                         lateResults.data(),
                         lateResults.size(),
                         {view(volatiles), view(transients)}};
  NnSplit parts{};
  runCompiler(
      [&] { return nnProgramSplit(self.get(), symbol, &options, &parts); });
  Program program(parts.program);
  Positions kept = copy({parts.keptArguments, parts.keptArgumentCount});
  return nb::make_tuple(std::move(program), parts.residualCount, kept);
}

static nb::object compile(const Program &self, const std::string &name,
                          NnTarget target, NnCudnnMode cudnn, NnTf32Mode tf32,
                          bool tune, bool remarks, int device, int threads,
                          const std::vector<std::pair<size_t, size_t>> &donate,
                          bool checkNan, const Positions &results, bool recycle,
                          bool frugal, bool winograd, bool profile) {
  std::vector<NnDonation> donations;
  for (auto [argument, result] : donate)
    donations.push_back({argument, result});
  NnCompileOptions options{.target = target,
                           .cudnn = cudnn,
                           .threads = threads,
                           .donations = donations.data(),
                           .donationCount = donations.size(),
                           .checkNan = checkNan,
                           .results = results.data(),
                           .resultCount = results.size(),
                           .recycleResults = recycle,
                           .winograd = winograd,
                           .tf32 = tf32,
                           .tune = tune,
                           .remarks = remarks,
                           .device = device,
                           .profile = profile,
                           .frugal = frugal};
  const char *symbol = toC(name);
  NnFunction *function = nullptr;
  runCompiler([&] {
    return nnFunctionCompile(self.get(), symbol, &options, &function);
  });
  return wrapFunction(function, symbol, options);
}

static void exportLibrary(const Program &self, const nb::bytes &path,
                          const nb::bytes &runtimeDirectory,
                          const Strings &functions, NnTarget target,
                          NnCudnnMode cudnn, NnTf32Mode tf32, bool tune,
                          const std::string &cpu, const std::string &chip,
                          const nb::bytes &linker,
                          const nb::bytes &programPath) {
  std::vector<const char *> names = toC(functions);
  NnExportOptions options{.path = toC(path),
                          .runtimeDirectory = toC(runtimeDirectory),
                          .functions = names.data(),
                          .functionCount = names.size(),
                          .target = target,
                          .cudnn = cudnn,
                          .cpu = toC(cpu),
                          .chip = toC(chip),
                          .linker = toC(linker),
                          .tf32 = tf32,
                          .tune = tune,
                          .programPath = toC(programPath)};
  runCompiler([&] { return nnProgramExport(self.get(), &options); });
}

static Strings inferTypes(const std::string &head, const Strings &operands,
                          const Strings &results) {
  std::vector<const char *> operandTypes = toC(operands);
  std::vector<const char *> resultTypes = toC(results);
  NnOpText op{toC(head), operandTypes.data(), operandTypes.size(),
              resultTypes.data(), resultTypes.size()};
  Strings types;
  check(withoutGil([&] { return nnInferResultTypes(&op, collect, &types); }));
  return types;
}

static nb::object lookUpInCache(const std::string &key) {
  Strings found;
  nnCacheLookup(toC(key), collect, &found);
  if (found.empty())
    return nb::none();
  return nb::bytes(found.front().data(), found.front().size());
}

static void storeInCache(const std::string &key, const nb::bytes &value) {
  nnCacheStore(toC(key), value.c_str(), value.size());
}

void nn::python::bindProgram(nb::module_ &module) {
  module.def("release_memory", [] { withoutGil(nnReleaseMemory); });
  module.def("cache_lookup", lookUpInCache, "key"_a);
  module.def("cache_store", storeInCache, "key"_a, "value"_a);
  nb::class_<Program>(module, "Program")
      .def_static("parse", parse, "source"_a, "name"_a, "resources"_a)
      .def("functions", listFunctions)
      .def("print", print, "locations"_a)
      .def("derive", derive)
      .def("split", split, "function"_a, "late_arguments"_a, "late_results"_a,
           "volatiles"_a, "transients"_a)
      .def("return_residuals", returnResiduals, "function"_a, "target"_a,
           "wrt"_a, "volatiles"_a, "transients"_a)
      .def("pull_back", pullBack, "function"_a, "residual_count"_a, "given"_a,
           "wrt"_a, "joint"_a, "watched"_a, "stops"_a)
      .def("compile", compile, "function"_a, "target"_a, "cudnn"_a, "tf32"_a,
           "tune"_a, "remarks"_a, "device"_a, "threads"_a, "donate"_a,
           "check_nan"_a, "results"_a, "recycle"_a, "frugal"_a, "winograd"_a,
           "profile"_a)
      .def("export", exportLibrary, "path"_a, "runtime_directory"_a,
           "functions"_a, "target"_a, "cudnn"_a, "tf32"_a, "tune"_a, "cpu"_a,
           "chip"_a, "linker"_a, "program_path"_a);
  module.def("infer_types", inferTypes, "op"_a, "operands"_a, "results"_a);
}
