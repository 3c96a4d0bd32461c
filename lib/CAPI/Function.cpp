//===- Function.cpp - Compiling a function --------------------------------===//

#include "Function.h"

#include "Compiler.h"
#include "Conversions.h"
#include "Error.h"
#include "Locks.h"
#include "Recycling.h"
#include "Workers.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "nn/Execution/Errors.h"

#include <memory>

using namespace mlir;
using namespace mlir::nn;
using namespace mlir::nn::capi;
using llvm::Error;

static void describe(NnFunction &function) {
  for (const Parameter &argument : function.signature.arguments)
    function.argumentTypes.push_back(getArrayType(argument.spec));
  for (const Parameter &result : function.signature.results)
    function.resultTypes.push_back(getArrayType(result.spec));
  size_t arguments = function.argumentTypes.size();
  size_t results = function.resultTypes.size();
  function.isDonated.resize(arguments);
  function.donors.resize(results);
  function.staging.resize(arguments + results);
}

static Error addDonation(NnFunction &function, NnDonation donation) {
  const Signature &signature = function.signature;
  if (donation.argument >= signature.arguments.size() ||
      donation.result >= signature.results.size())
    return makeError("argument {0} cannot be donated to result {1}: @{2} has "
                     "{3} and {4}",
                     donation.argument, donation.result, signature.name,
                     countOf(signature.arguments.size(), "argument"),
                     countOf(signature.results.size(), "result"));
  const Parameter &argument = signature.arguments[donation.argument];
  const Parameter &result = signature.results[donation.result];
  auto refuse = [&](const Twine &reason) {
    return makeError("{0} cannot be donated to {1}: {2}", argument.description,
                     result.description, reason.str());
  };
  if (argument.type != result.type)
    return refuse("one is " + argument.type + " and the other " + result.type);
  if (!argument.spec.isStatic())
    return refuse(argument.type + " is not a static shape");
  if (function.isDonated[donation.argument] || function.donors[donation.result])
    return refuse("one of them is in another donation");
  function.isDonated[donation.argument] = true;
  function.donors[donation.result] = donation.argument;
  return Error::success();
}

/// Has `op` return only the results at `positions`.
static Error selectResults(func::FuncOp op, ArrayRef<size_t> positions) {
  for (size_t position : positions)
    if (position >= op.getNumResults())
      return makeError("there is no result {0}: @{1} has {2}", position,
                       op.getName(), countOf(op.getNumResults(), "result"));
  // Any caller still needs them all.
  auto module = op->getParentOfType<ModuleOp>();
  if (!SymbolTable::symbolKnownUseEmpty(op, module)) {
    func::FuncOp whole = op.clone();
    whole.setPrivate();
    (void)SymbolTable::replaceAllSymbolUses(
        op, SymbolTable(module).insert(whole), module);
  }
  auto select = [&](auto all) {
    return llvm::map_to_vector(positions,
                               [&](size_t position) { return all[position]; });
  };
  SmallVector<DictionaryAttr> attributes;
  op.getAllResultAttrs(attributes);
  for (auto exit : op.getOps<func::ReturnOp>())
    exit->setOperands(select(exit.getOperands()));
  op.setFunctionType(op.getFunctionType().clone(op.getArgumentTypes(),
                                                select(op.getResultTypes())));
  op.setAllResultAttrs(select(ArrayRef(attributes)));
  return Error::success();
}

/// The pipeline lets a result overwrite the argument that has its name.
static void nameDonations(func::FuncOp op, const NnFunction &function) {
  Builder b(op);
  StringAttr key = b.getStringAttr("nn.name");
  SmallVector<DictionaryAttr> arguments(op.getNumArguments(),
                                        b.getDictionaryAttr({}));
  SmallVector<DictionaryAttr> results(op.getNumResults(),
                                      b.getDictionaryAttr({}));
  for (auto [result, donor] : llvm::enumerate(function.donors))
    if (donor)
      arguments[*donor] = results[result] = b.getDictionaryAttr(
          NamedAttribute(key, b.getStringAttr(Twine(result))));
  op.setAllArgAttrs(arguments);
  op.setAllResultAttrs(results);
}

static Error openDevice(NnFunction &function, TargetOptions &target) {
  auto turn = lock(Resource::Devices);
  if (Error error = Machine::open(target.kind, function.device)
                        .moveInto(function.machine))
    return error;
  target.chip = function.machine.getAccelerator()->getChip();
  return Error::success();
}

static NnError *compile(NnFunction &function, const NnProgram &program,
                        StringRef name, const NnCompileOptions &given) {
  CompileOptions options;
  if (Error error = getTargetOptions(given.target, given.cudnn, given.tf32)
                        .moveInto(options.target))
    return NnError::from(NN_ERROR_OPTION, std::move(error));
  if (NnError *error = checkThreadCount(given.threads))
    return error;
  options.target.checkNan = given.checkNan;
  options.target.winograd = given.winograd;
  options.target.tune = given.tune;
  options.target.profiles = given.profile && given.target == NN_TARGET_CPU;
  options.target.remarks = given.remarks;
  function.target = given.target;
  function.device = given.device;
  function.threads = given.threads;
  function.recyclesResults = given.recycleResults;
  function.isFrugal = given.frugal && given.target == NN_TARGET_CPU;
  options.target.frugalBytes = function.isFrugal ? NN_FRUGAL_BYTES : 0;
  if (given.target != NN_TARGET_CPU)
    if (Error error = openDevice(function, options.target))
      return NnError::from(NN_ERROR_RUN, std::move(error));

  NnErrorKind kind = NN_ERROR_COMPILE;
  NnError *report = runCompiler(program, [&](ModuleOp module) -> Error {
    if (Error error =
            Signature::lookup(module, name).moveInto(function.signature))
      return error;
    if (given.resultCount) {
      if (Error error = selectResults(module.lookupSymbol<func::FuncOp>(name),
                                      {given.results, given.resultCount})) {
        kind = NN_ERROR_OPTION;
        return error;
      }
      if (Error error =
              Signature::lookup(module, name).moveInto(function.signature))
        return error;
    }
    describe(function);
    for (NnDonation donation : ArrayRef(given.donations, given.donationCount))
      if (Error error = addDonation(function, donation)) {
        kind = NN_ERROR_OPTION;
        return error;
      }
    nameDonations(module.lookupSymbol<func::FuncOp>(name), function);
    ScopedDiagnosticHandler listener(module.getContext(),
                                     [&](Diagnostic &said) {
                                       function.diagnostics.add(said);
                                       return failure();
                                     });
    TimingScope timing;
    if (Error error =
            Executable::compile(module, &function.signature, options, timing)
                .moveInto(function.executable))
      return error;
    function.entry = function.executable.getEntry(function.signature);
    return Error::success();
  });
  if (report && report->kind == NN_ERROR_COMPILE)
    report->kind = kind;
  return report;
}

NnError *nnFunctionCompile(const NnProgram *program, const char *name,
                           const NnCompileOptions *options,
                           NnFunction **function) {
  auto *compiled = new NnFunction;
  NnError *error = compile(*compiled, *program, name,
                           options ? *options : NnCompileOptions{});
  if (error)
    nnFunctionDestroy(compiled);
  else
    *function = compiled;
  return error;
}

const NnError *nnFunctionGetDiagnostics(const NnFunction *function) {
  return &function->diagnostics;
}

void nnFunctionSetParallelFor(NnFunction *function, NnParallelFor parallelFor,
                              void *userData) {
  function->parallelFor = parallelFor;
  function->parallelForData = userData;
}

void nnReleaseMemory(void) {
  BorrowedContext::releaseIdle();
  releaseRecycled();
}

void nnFunctionDestroy(NnFunction *function) {
  if (function && (function->recyclesResults || function->isFrugal))
    releaseRecycled();
  if (function && function->target != NN_TARGET_CPU) {
    auto turn = lock(Resource::Devices);
    for (const std::weak_ptr<Machine> &stream : function->streams)
      if (std::shared_ptr<Machine> machine = stream.lock())
        machine->getAccelerator()->forgetProgram(function);
    delete function;
  } else if (function) {
    delete function;
    // The largest arena may have been this function's.
    BorrowedContext::releaseIdle();
  }
}

size_t nnFunctionGetArgumentCount(const NnFunction *function) {
  return function->argumentTypes.size();
}

size_t nnFunctionGetResultCount(const NnFunction *function) {
  return function->resultTypes.size();
}

static NnParameter wrap(const Parameter &parameter) {
  return {parameter.name.c_str(), parameter.description.c_str(),
          getArrayType(parameter.spec)};
}

NnParameter nnFunctionGetArgument(const NnFunction *function, size_t index) {
  return wrap(function->signature.arguments[index]);
}

NnParameter nnFunctionGetResult(const NnFunction *function, size_t index) {
  return wrap(function->signature.results[index]);
}
