# Finds MLIR 22, and sets NN_MLIR_LIBRARIES to what the project links of it.

# MLIR_DIR and CMAKE_PREFIX_PATH come first. Debian keeps each LLVM in a prefix
# that CMake does not search, so ask llvm-config for that.
find_program(NN_LLVM_CONFIG NAMES llvm-config-22 llvm-config)
if(NN_LLVM_CONFIG)
  execute_process(COMMAND ${NN_LLVM_CONFIG} --prefix
    OUTPUT_VARIABLE llvm_prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(MLIR CONFIG HINTS ${llvm_prefix} QUIET)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR "nn-mlir needs MLIR 22. Pass -DMLIR_DIR=PREFIX/lib/cmake/mlir, "
    "or on Debian run make, which installs it.")
elseif(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "nn-mlir needs MLIR 22, but ${MLIR_DIR} holds ${LLVM_PACKAGE_VERSION}")
endif()
message(STATUS "Using MLIR ${LLVM_PACKAGE_VERSION} from ${MLIR_DIR}")
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})

# Never mix the shared library with the archives: each has its own type IDs.
option(NN_LINK_MLIR_DYLIB "Link the shared libMLIR, if there is one" ON)
if(NN_LINK_MLIR_DYLIB AND TARGET MLIR)
  set(NN_MLIR_LIBRARIES MLIR)
else()
  set(NN_MLIR_LIBRARIES
    MLIRLspServerLib MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions
    MLIRRegisterAllPasses MLIRToLLVMIRTranslationRegistration)
endif()
if(LLVM_LINK_LLVM_DYLIB)
  list(APPEND NN_MLIR_LIBRARIES LLVM)
else()
  set(components bitreader bitwriter native objcopy orcjit passes)
  if(AArch64 IN_LIST LLVM_TARGETS_TO_BUILD)
    list(APPEND components AArch64)
  endif()
  llvm_map_components_to_libnames(llvm_libraries ${components})
  list(APPEND NN_MLIR_LIBRARIES ${llvm_libraries})
endif()
