//===- Provenance.cpp - Which of the user's ops an op stands for ----------===//

#include "nn/Dialect/NN/IR/Provenance.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace mlir::nn;

static constexpr StringLiteral derivativeName = "derivative";

Location nn::derivedLocation(Location primal) {
  return NameLoc::get(StringAttr::get(primal.getContext(), derivativeName),
                      primal);
}

Location nn::namedLocation(Operation *op) {
  return NameLoc::get(op->getName().getIdentifier(), op->getLoc());
}

Provenance::Provenance(Location loc) { read(loc); }

void Provenance::read(Location loc) {
  if (auto named = dyn_cast<NameLoc>(loc)) {
    StringRef name = named.getName();
    if (name == derivativeName)
      ++order;
    else if (RegisteredOperationName::lookup(name, loc.getContext()))
      opName = name;
    read(named.getChildLoc());
  } else if (auto call = dyn_cast<CallSiteLoc>(loc)) {
    read(call.getCallee());
    Provenance caller(call.getCaller());
    if (caller.source)
      callers.push_back(caller.source);
    llvm::append_range(callers, caller.callers);
  } else if (auto fused = dyn_cast<FusedLoc>(loc);
             fused && !fused.getLocations().empty()) {
    read(fused.getLocations().front());
  } else {
    source = loc->findInstanceOf<FileLineColLoc>();
  }
}
