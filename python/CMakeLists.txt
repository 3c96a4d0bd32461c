# The extension module, if there is a Python with its headers, NumPy and nanobind.

set(NN_ENABLE_PYTHON AUTO CACHE STRING "Build the Python package: ON, OFF or AUTO")
set_property(CACHE NN_ENABLE_PYTHON PROPERTY STRINGS ON OFF AUTO)
if(NOT NN_ENABLE_PYTHON)
  return()
endif()

set(venv ${PROJECT_SOURCE_DIR}/.venv)
if(NOT Python_EXECUTABLE AND EXISTS ${venv}/installed)
  set(Python_EXECUTABLE ${venv}/bin/python)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${venv}/installed)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module NumPy)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_hint OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind CONFIG QUIET HINTS ${nanobind_hint})
endif()
if(NOT nanobind_FOUND)
  set(needs "Python 3.11 or later with its headers, NumPy and nanobind")
  if(NOT NN_ENABLE_PYTHON STREQUAL "AUTO")
    message(FATAL_ERROR "The Python package needs ${needs}. Set Python_EXECUTABLE.")
  endif()
  message(STATUS "No Python package: it needs ${needs}")
  return()
endif()
message(STATUS "Python package: for ${Python_EXECUTABLE}")
set(NN_HAS_PYTHON_MODULE ON PARENT_SCOPE)

# nanobind needs RTTI, whatever LLVM was built with. It sees only the C API.
add_compile_options(-frtti -O2)
nanobind_add_module(nn-python NB_DOMAIN nn_mlir NB_SUPPRESS_WARNINGS NOMINSIZE
  bindings/Arrays.cpp
  bindings/CompilerWatch.cpp
  bindings/Dlpack.cpp
  bindings/Function.cpp
  bindings/Module.cpp
  bindings/OpenMp.cpp
  bindings/Program.cpp
  bindings/SignalWatch.cpp
  bindings/Stream.cpp
  bindings/TensorCall.cpp
  bindings/TypeKey.cpp
)
target_link_libraries(nn-python PRIVATE $<LINK_ONLY:NNCAPI> Python::NumPy)
# Other extensions in the process may bring an MLIR of their own.
target_link_options(nn-python PRIVATE LINKER:--exclude-libs,ALL)
add_dependencies(nn-python nn-runtime-archives)
# One file defines NumPy's table of functions, and the others declare it.
set_target_properties(nn-python PROPERTIES UNITY_BUILD OFF)

# With build/python on PYTHONPATH, the package is the source tree's, and finds the tools and
# the runtime's archives beside the module, as it does when it is installed.
set(package ${CMAKE_CURRENT_BINARY_DIR}/nn_mlir)
set_target_properties(nn-python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
configure_file(in_build_tree.py.in ${package}/__init__.py @ONLY)
get_target_property(archive_dir NNRuntime ARCHIVE_OUTPUT_DIRECTORY)
file(RELATIVE_PATH archive_dir ${package} ${archive_dir})
file(CREATE_LINK ${archive_dir} ${package}/lib SYMBOLIC)
file(CREATE_LINK ../../bin ${package}/bin SYMBOLIC)
# PyTorch finds its backends in the metadata of the packages on the path.
set(metadata ${CMAKE_CURRENT_BINARY_DIR}/nn_mlir.dist-info)
file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: nn-mlir\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${metadata}/entry_points.txt "[torch_dynamo_backends]\nnn_mlir = nn_mlir.torch:backend\n")

# What a wheel holds besides the Python files. A plain installation leaves it out.
set(in_wheel COMPONENT python EXCLUDE_FROM_ALL)
get_target_property(archives nn-runtime-archives MANUALLY_ADDED_DEPENDENCIES)
install(TARGETS nn-python DESTINATION . ${in_wheel})
install(TARGETS nn-compile nn-opt nn-runner DESTINATION bin ${in_wheel})
install(TARGETS ${archives} DESTINATION lib ${in_wheel})
