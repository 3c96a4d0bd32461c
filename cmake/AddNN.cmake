# Functions that declare the project's libraries, tools and generated headers.

include(TableGen)
include(AddLLVM)
include(AddMLIR)

include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories(${PROJECT_SOURCE_DIR}/include)
# Generated code is not ours to fix, so it is exempt from warnings.
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/include)

add_compile_options(-Wall -Wextra -Wno-unused-parameter)
if(NOT LLVM_ENABLE_RTTI)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
endif()
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Lets ccache reuse the precompiled header.
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
endif()

add_custom_target(nn-generated-headers)

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Precompiled.cpp CONTENT "")
add_library(NNPrecompiled OBJECT ${PROJECT_BINARY_DIR}/Precompiled.cpp)
target_precompile_headers(NNPrecompiled PRIVATE ${PROJECT_SOURCE_DIR}/cmake/Precompiled.h)

# Makes the headers of the preceding mlir_tablegen calls available to every library.
function(nn_add_generated_headers name)
  add_public_tablegen_target(${name})
  add_dependencies(nn-generated-headers ${name})
endfunction()

# nn_add_passes(GROUP) generates this directory's passes, and registerGROUPPasses().
function(nn_add_passes group)
  set(LLVM_TARGET_DEFINITIONS Passes.td)
  mlir_tablegen(Passes.h.inc -gen-pass-decls -name ${group})
  nn_add_generated_headers(${group}PassesIncGen)
endfunction()

# nn_install_library(NAME [include-directory...]) installs a library as nn::NAME.
function(nn_install_library name)
  target_compile_features(${name} INTERFACE cxx_std_20)
  install(TARGETS ${name} EXPORT nn-mlir-targets
    INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${ARGN})
endfunction()

# nn_add_library(NAME source... [LINK library...]) declares a library built on MLIR.
function(nn_add_library name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_UNPARSED_ARGUMENTS})
  add_dependencies(${name} nn-generated-headers)
  target_link_libraries(${name} PUBLIC ${ARG_LINK} ${NN_MLIR_LIBRARIES})
  target_precompile_headers(${name} REUSE_FROM NNPrecompiled)
  if(NOT LLVM_ENABLE_RTTI)
    target_compile_options(${name} INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-fno-rtti>)
  endif()
  nn_install_library(${name} ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
endfunction()

# nn_add_tool(NAME source... LINK library...) declares an executable in bin/.
function(nn_add_tool name)
  cmake_parse_arguments(ARG "" "" "LINK" ${ARGN})
  add_executable(${name} ${ARG_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${ARG_LINK})
  install(TARGETS ${name} EXPORT nn-mlir-targets)
  set_property(GLOBAL APPEND PROPERTY NN_TOOLS ${name})
endfunction()
