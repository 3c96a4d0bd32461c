# Builds the libraries' runtime for AArch64 too, if there is a cross compiler. One CMake
# project has one toolchain, so these are commands of their own.

find_program(NN_AARCH64_CXX aarch64-linux-gnu-g++)
if(NOT NN_AARCH64_CXX OR CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64
    OR NOT AArch64 IN_LIST LLVM_TARGETS_TO_BUILD)
  return()
endif()
message(STATUS "Libraries for AArch64: with ${NN_AARCH64_CXX}")

set(runtime ${PROJECT_SOURCE_DIR}/lib/Runtime)
get_target_property(sources NNRuntime SOURCES)
get_target_property(library_sources NNLibraryRuntime SOURCES)
list(FILTER library_sources EXCLUDE REGEX ^Cuda)
list(TRANSFORM library_sources PREPEND Library/)

set(objects)
foreach(source IN LISTS sources library_sources)
  string(MAKE_C_IDENTIFIER ${source} stem)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/aarch64_${stem}.o)
  add_custom_command(OUTPUT ${object}
    COMMAND ${NN_AARCH64_CXX} -std=c++20 -O2 -DNDEBUG -fPIC -fno-rtti -ffp-contract=off
      -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_BINARY_DIR}/include -I${runtime}
      -I${PROJECT_BINARY_DIR}/lib/Runtime/Library
      -MD -MF ${object}.d -c ${runtime}/${source} -o ${object}
    DEPFILE ${object}.d
    VERBATIM)
  list(APPEND objects ${object})
endforeach()

add_library(NNRuntime-aarch64 STATIC ${objects})
set_target_properties(NNRuntime-aarch64 PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${archive_dir} LINKER_LANGUAGE CXX)
add_dependencies(nn-runtime-archives NNRuntime-aarch64)
install(TARGETS NNRuntime-aarch64)
