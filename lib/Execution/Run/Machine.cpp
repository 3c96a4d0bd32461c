//===- Machine.cpp - Where programs run -----------------------------------===//

#include "nn/Execution/Run/Machine.h"

#include "nn/Execution/Errors.h"

using namespace mlir::nn;

llvm::Expected<Machine> Machine::open(Target target, int ordinal) {
  Machine machine;
  machine.context.reset(nnContextCreate());
  if (!machine.context)
    return makeError("out of memory");
  if (target != Target::Cpu)
    if (llvm::Error error =
            Accelerator::open(machine.getContext(), target == Target::CudaSim,
                              ordinal)
                .moveInto(machine.accelerator))
      return error;
  return machine;
}
