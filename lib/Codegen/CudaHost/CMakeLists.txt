nn_add_library(NNCodegenCudaHost
  DeviceScalars.cpp
  KeepScalarsOnDevice.cpp
  LowerCudaHost.cpp

  LINK
  NNCodegenEntries
)
