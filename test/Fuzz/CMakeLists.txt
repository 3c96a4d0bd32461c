add_executable(nn-compile-from-c Inputs/compile.c)
target_link_libraries(nn-compile-from-c PRIVATE NNCAPI)
add_dependencies(check nn-compile-from-c)

if(NOT NN_ENABLE_FUZZERS)
  return()
endif()

function(nn_add_fuzzer name)
  add_executable(${name} Inputs/Options.cpp ${ARGN})
  target_link_libraries(${name} PRIVATE NNExecution)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_precompile_headers(${name} REUSE_FROM NNPrecompiled)
  # The precompiled header is made for a library.
  target_compile_options(${name} PRIVATE -fPIC)
  add_dependencies(check ${name})
endfunction()

nn_add_fuzzer(nn-fuzz-programs Inputs/FuzzPrograms.cpp Inputs/ProgramMutator.cpp)
nn_add_fuzzer(nn-fuzz-files Inputs/FuzzFiles.cpp)
nn_add_fuzzer(nn-fuzz-flags Inputs/FuzzFlags.cpp)
target_link_libraries(nn-fuzz-flags PRIVATE NNRunner)
