cmake_minimum_required(VERSION 3.18)
project(ibverbs-trace VERSION 0.1.0 LANGUAGES C)

option(ENABLE_LTTNG "Build the trace libraries and the commands that need LTTng" ON)
option(ENABLE_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests and benchmarks" ON)
set(SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined or thread")

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/buildlib")
include(GNUInstallDirs)
include(Compiler)
include(Dependencies)
include(Folders)
include(Layout)

foreach(folder util trace providers analyze fabric cli docs)
  add_subdirectory(${folder})
endforeach()

if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
