# A project of its own, built against an installed nn-mlir: see docs/internals/adding-an-op.md.
cmake_minimum_required(VERSION 3.25)
project(special LANGUAGES C CXX)

find_package(nn-mlir 0.1 REQUIRED)

list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${NN_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})

set(LLVM_TARGET_DEFINITIONS Special.td)
mlir_tablegen(SpecialDialect.h.inc -gen-dialect-decls)
mlir_tablegen(SpecialDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(SpecialOps.h.inc -gen-op-decls)
mlir_tablegen(SpecialOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(special-generated)

add_executable(special-opt special-opt.cpp)
add_dependencies(special-opt special-generated)
target_link_libraries(special-opt PRIVATE nn::NNPipelines)
