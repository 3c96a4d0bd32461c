# A project of its own, built against an installed nn-mlir: see docs/nn-opt.md.
cmake_minimum_required(VERSION 3.25)
project(leaky LANGUAGES C CXX)

find_package(nn-mlir 0.1 REQUIRED)

# The dialect and MLIR are nn-opt's own, so the plugin takes only their headers.
add_library(leaky MODULE LeakyRelu.cpp)
target_compile_features(leaky PRIVATE cxx_std_20)
target_include_directories(leaky SYSTEM PRIVATE ${NN_INCLUDE_DIRS})
target_compile_options(leaky PRIVATE $<TARGET_PROPERTY:nn::NNDialect,INTERFACE_COMPILE_OPTIONS>)
