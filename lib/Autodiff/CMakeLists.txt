nn_add_library(NNAutodiff
  AutodiffPass.cpp
  CallChains.cpp
  Callees.cpp
  Differentiator.cpp
  Analysis/Activity.cpp
  Analysis/MinimumCut.cpp
  Analysis/Residuals.cpp
  Forward/ForwardRegions.cpp
  Forward/ForwardSweep.cpp
  Functions/AddGradPass.cpp
  Functions/DifferentiableResiduals.cpp
  Functions/FunctionOptions.cpp
  Functions/SplitFunctionPass.cpp
  Reverse/Checkpoints.cpp
  Reverse/Cotangents.cpp
  Reverse/CountedLoops.cpp
  Reverse/CustomVjp.cpp
  Reverse/ReverseBranch.cpp
  Reverse/ReverseGuards.cpp
  Reverse/ReverseLoop.cpp
  Reverse/ReverseSweep.cpp
  Reverse/Stacks.cpp

  LINK
  NNAnalysis
  NNChecks
  NNCompositeOpInterface
  NNDerivativeRuleInterfaces
  NNDialect
  NNExpr
  NNInputConversion
  NNTransforms
)
target_include_directories(NNAutodiff PRIVATE .)

add_subdirectory(Linalg)
add_subdirectory(Rules)
