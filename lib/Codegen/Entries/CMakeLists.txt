nn_add_library(NNCodegenEntries
  PrepareEntries.cpp
  RuntimeCalls.cpp

  LINK
  NNChecks
  NNCodegenMemory
  NNLibraryOps
)
