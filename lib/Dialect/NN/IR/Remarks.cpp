//===- Remarks.cpp - Says why the compiler chose as it did ----------------===//

#include "nn/Dialect/NN/IR/Remarks.h"

#include "nn/Dialect/NN/IR/Provenance.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;
using namespace mlir::nn;

namespace {
class DiagnosticStreamer : public remark::detail::MLIRRemarkStreamerBase {
  void streamOptimizationRemark(const remark::detail::Remark &remark) override {
    Location loc = remark.getLocation();
    if (FileLineColLoc source = Provenance(loc).source)
      loc = source;
    InFlightDiagnostic diagnostic = emitRemark(loc);
    for (const auto &part : remark.getArgs())
      diagnostic << part.val;
  }
};
} // namespace

void nn::enableRemarks(MLIRContext &context) {
  std::string any = ".*";
  (void)remark::enableOptimizationRemarks(
      context, std::make_unique<DiagnosticStreamer>(),
      std::make_unique<remark::RemarkEmittingPolicyAll>(),
      {any, any, any, any, any});
}

static StringRef getCategory(Decision decision) {
  switch (decision) {
  case Decision::Batching:
    return "batching";
  case Decision::Derivative:
    return "derivative";
  case Decision::Fusion:
  case Decision::NoFusion:
    return "fusion";
  case Decision::Layout:
    return "layout";
  case Decision::Library:
    return "library";
  case Decision::Recomputation:
    return "recomputation";
  case Decision::Schedule:
    return "schedule";
  }
  llvm_unreachable("unknown decision");
}

void nn::emitDecision(Decision decision, Location loc, StringRef text) {
  auto options = remark::RemarkOpts::name("nn").category(getCategory(decision));
  (decision == Decision::NoFusion ? remark::missed(loc, options)
                                  : remark::passed(loc, options))
      << text;
}

raw_ostream &nn::operator<<(raw_ostream &os, Origin origin) {
  Provenance provenance(origin.loc);
  if (provenance.order == 1)
    os << "the derivative of ";
  else if (provenance.order > 1)
    os << "derivative " << provenance.order << " of ";
  return os << (provenance.opName.empty() ? "a value" : provenance.opName);
}
