pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# cmocka 2 deprecates assertions whose replacements cmocka 1 lacks.
set_property(TARGET PkgConfig::CMOCKA APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS
  CMOCKA_DISABLE_DEPRECATION_WARNINGS)

# Test programs and mocks stay out of bin/ and lib/, which hold the product.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests/lib")

# unit_test(NAME LIBRARY...): the cmocka program NAME.c. It also runs in the sanitizer builds.
function(unit_test name)
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  set(target unit_${folder}_${name})
  add_executable(${target} ${name}.c)
  target_link_libraries(${target} PRIVATE ${ARGN} PkgConfig::CMOCKA)
  add_test(NAME unit/${folder}/${name} COMMAND ${target})
  set_tests_properties(unit/${folder}/${name} PROPERTIES LABELS "asan;tsan" TIMEOUT 120)
endfunction()

# script_test(NAME [TIMEOUT SECONDS] [LABELS LABEL...] [SERIAL]): the script NAME.sh, which
# sources lib.sh. With the label asan or tsan it also runs in that build. SERIAL tests run alone.
function(script_test name)
  cmake_parse_arguments(arg "SERIAL" "TIMEOUT" "LABELS" ${ARGN})
  get_filename_component(folder "${CMAKE_CURRENT_SOURCE_DIR}" NAME)
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 400)
  endif()
  add_test(NAME ${folder}/${name} COMMAND bash "${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh")
  set_tests_properties(${folder}/${name} PROPERTIES LABELS "${arg_LABELS}" TIMEOUT ${arg_TIMEOUT}
    RUN_SERIAL ${arg_SERIAL} SKIP_RETURN_CODE 77
    ENVIRONMENT "BUILD=${PROJECT_BINARY_DIR};SANITIZE=${SANITIZE};PABI=${IBVERBS_PABI}")
endfunction()

add_subdirectory(abi)
add_subdirectory(cases)
add_subdirectory(complete)
add_subdirectory(demo)
add_subdirectory(diff)
add_subdirectory(digest)
add_subdirectory(direct)
add_subdirectory(docs)
add_subdirectory(doctor)
add_subdirectory(export)
add_subdirectory(fabric)
add_subdirectory(hook)
add_subdirectory(inspect)
add_subdirectory(jobs)
add_subdirectory(layout)
add_subdirectory(memory)
add_subdirectory(mock)
add_subdirectory(packages)
add_subdirectory(profile)
add_subdirectory(reader)
add_subdirectory(record)
add_subdirectory(report)
add_subdirectory(rules)
add_subdirectory(samples)
add_subdirectory(shm)
add_subdirectory(top)
add_subdirectory(ucx)
add_subdirectory(unit)
add_subdirectory(vm)
