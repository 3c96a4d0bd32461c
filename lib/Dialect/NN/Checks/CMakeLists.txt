nn_add_library(NNChecks
  CheckLimits.cpp
  CheckNan.cpp
  CheckProgram.cpp
  DivisionChecks.cpp
  Guard.cpp
  InsertChecks.cpp
  LinalgChecks.cpp
  ReportFailedChecks.cpp
  TensorChecks.cpp
  UndefinedValues.cpp

  LINK
  NNKernelOps
  NNLoopNest
  NNTransforms
)
