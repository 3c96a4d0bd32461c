//===- PeriodicCheck.h - Asks the application whether to stop ---*- C++ -*-===//

#ifndef NN_LIB_CAPI_PERIODICCHECK_H
#define NN_LIB_CAPI_PERIODICCHECK_H

#include "nn-c/Function.h"
#include "nn/Runtime/Interruption.h"

namespace mlir::nn::capi {

/// Has a call on this thread consult `check` ten times a second. A timer thread
/// says when, since a kernel can be shorter than a look at the clock.
class PeriodicCheck final : public Interruption {
public:
  PeriodicCheck(NnShouldStop check, void *userData);

  bool shouldStop() override;

private:
  NnShouldStop check;
  void *userData;
};

} // namespace mlir::nn::capi

#endif // NN_LIB_CAPI_PERIODICCHECK_H
