//===- Derivatives.cpp - Deriving and splitting programs ------------------===//

#include "nn-c/Pullback.h"

#include "Compiler.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/PassManager.h"
#include "nn/Autodiff/Passes.h"
#include "nn/Conversion/Passes.h"
#include "nn/Dialect/NN/Checks/Passes.h"
#include "nn/Dialect/NN/Transforms/Passes.h"
#include "nn/Execution/Compile/Program.h"
#include "nn/Execution/Errors.h"
#include "nn/Pipelines/Pipelines.h"

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

static SmallVector<int64_t> read(NnPositions positions) {
  return llvm::to_vector_of<int64_t>(
      ArrayRef(positions.values, positions.count));
}

static Error run(ModuleOp module, function_ref<void(PassManager &)> addPasses) {
  PassManager passes(module->getName());
  addPasses(passes);
  if (failed(passes.run(module)))
    return llvm::make_error<DiagnosedError>();
  return Error::success();
}

static NnProgram *createProgram(ModuleOp module, const NnProgram &source) {
  return new NnProgram{print(module, /*withLocations=*/true), source.name,
                       listPublicFunctions(module)};
}

static std::vector<size_t> listKept(ArrayAttr dictionaries) {
  std::vector<size_t> kept;
  if (dictionaries)
    for (auto attributes : dictionaries.getAsRange<DictionaryAttr>())
      if (auto origin = attributes.getAs<IntegerAttr>(keptArgumentAttrName))
        kept.push_back(origin.getInt());
  return kept;
}

static size_t getDynamicAxes(Type type) {
  size_t axes = 0;
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    for (int64_t axis : llvm::seq(tensor.getRank()))
      axes |= size_t{tensor.isDynamicDim(axis)} << axis;
  return axes;
}

NnError *nnProgramDerive(const NnProgram *program, NnProgram **derived) {
  return runCompiler(*program, [&](ModuleOp module) -> Error {
    if (Error error = run(module, [](PassManager &passes) {
          passes.addPass(createAutodiffPass());
        }))
      return error;
    *derived = createProgram(module, *program);
    return Error::success();
  });
}

static Error splitFunction(ModuleOp module, StringRef name,
                           const NnSplitOptions &given) {
  if (Error error = Signature::lookup(module, name).takeError())
    return error;
  for (func::FuncOp function : module.getOps<func::FuncOp>())
    function.setVisibility(function.getName() == name
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);
  SplitPipelineOptions options;
  options.func = name.str();
  options.lateArguments = read({given.lateArguments, given.lateArgumentCount});
  options.lateResults = read({given.lateResults, given.lateResultCount});
  options.volatileArguments = read(given.lifetimes.volatiles);
  options.transientArguments = read(given.lifetimes.transients);
  return run(module,
             [&](PassManager &passes) { buildSplitPipeline(passes, options); });
}

NnError *nnProgramSplit(const NnProgram *program, const char *name,
                        const NnSplitOptions *options, NnSplit *split) {
  return runCompiler(*program, [&](ModuleOp module) -> Error {
    if (Error error = splitFunction(module, name, *options))
      return error;
    NnProgram *parts = createProgram(module, *program);
    auto late = module.lookupSymbol<func::FuncOp>(std::string(name) + "_late");
    size_t handed = late.getNumArguments() - options->lateArgumentCount;
    std::vector<size_t> &kept = parts->keptArguments;
    for (size_t position = 0; position < handed; ++position)
      if (auto origin = late.getArgAttrOfType<IntegerAttr>(
              position, keptArgumentAttrName))
        kept.push_back(origin.getInt());
    *split = {parts, handed - kept.size(), kept.data(), kept.size()};
    return Error::success();
  });
}

static NnError *changeFunction(const NnProgram &program, StringRef name,
                               NnDerivedProgram &derived,
                               function_ref<void(PassManager &)> addPasses) {
  return runCompiler(program, [&](ModuleOp module) -> Error {
    if (Error error = run(module, addPasses))
      return error;
    auto function = module.lookupSymbol<func::FuncOp>(name);
    NnProgram *made = createProgram(module, program);
    made->keptArguments = listKept(function.getArgAttrsAttr());
    made->keptResults = listKept(function.getResAttrsAttr());
    llvm::append_range(
        made->dynamicAxes,
        llvm::map_range(function.getResultTypes(), getDynamicAxes));
    derived = {made,
               {made->keptArguments.data(), made->keptArguments.size()},
               {made->keptResults.data(), made->keptResults.size()},
               {made->dynamicAxes.data(), made->dynamicAxes.size()}};
    return Error::success();
  });
}

NnError *nnProgramReturnResiduals(const NnProgram *program, const char *name,
                                  NnTarget target, NnPositions wrt,
                                  NnArgumentLifetimes lifetimes,
                                  NnDerivedProgram *derived) {
  return changeFunction(*program, name, *derived, [&](PassManager &passes) {
    if (target == NN_TARGET_CPU)
      passes.addPass(createWidenRadialBasesPass());
    // An op that only a derivative needs must leave its checks behind.
    passes.addPass(createCheckLimitsPass());
    passes.addPass(createConvertInputPass());
    passes.addPass(createCheckProgramPass());
    passes.addPass(createInsertChecksPass());
    passes.addPass(
        createReturnResidualsPass({name, read(wrt), read(lifetimes.volatiles),
                                   read(lifetimes.transients)}));
  });
}

NnError *nnProgramPullBack(const NnProgram *program, const char *name,
                           const NnPullbackOptions *options,
                           NnDerivedProgram *derived) {
  return changeFunction(*program, name, *derived, [&](PassManager &passes) {
    passes.addPass(createPullBackPass(
        {name, static_cast<unsigned>(options->residualCount),
         read(options->given), read(options->wrt), options->isJoint,
         read(options->watched), read(options->stops)}));
  });
}
