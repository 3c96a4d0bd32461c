nn_add_library(NNCAPI
  Arguments.cpp
  Array.cpp
  Call.cpp
  Compiler.cpp
  Conversions.cpp
  Derivatives.cpp
  Error.cpp
  Function.cpp
  Locks.cpp
  PeriodicCheck.cpp
  Program.cpp
  Recycling.cpp
  Stream.cpp
  TypeInference.cpp
  Workers.cpp

  LINK
  NNExecution
  NNLibraryWriter
)
target_include_directories(NNCAPI PRIVATE ..)
