cmake_minimum_required(VERSION 3.20)
project(hmcd VERSION 0.1.0 LANGUAGES C)

option(HMCD_CUDA "Build the CUDA back end if nvcc is found" ON)
option(HMCD_NCCL "Let the CUDA back end use NCCL if nccl.h is found" ON)
option(HMCD_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(HMCD_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/toolchain.cmake)
include(cmake/layers.cmake)
include(GNUInstallDirs)

find_package(PkgConfig REQUIRED)

foreach(folder base kernels comm core proto daemon cli bench)
  add_subdirectory(${folder})
endforeach()

include(cmake/packaging.cmake)

enable_testing()
add_subdirectory(tests)
