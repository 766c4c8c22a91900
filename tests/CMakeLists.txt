find_package(GTest REQUIRED)

# The simulated GPU is optimised, though the tests are not, since they spend most of their time in it.
file(GLOB simulator_sources CONFIGURE_DEPENDS support/simulator/*.cpp)
add_library(simulator STATIC ${simulator_sources})
compile_by_folder(simulator)
target_include_directories(simulator PUBLIC support "${PROJECT_SOURCE_DIR}/src")
target_compile_options(simulator PRIVATE -O2)
target_link_libraries(simulator PUBLIC gyre)

file(GLOB fake_sources CONFIGURE_DEPENDS support/fake_*.cpp)
file(GLOB random_sources CONFIGURE_DEPENDS support/random_*.cpp)
# Working out the random programs' expected results spends its time in these two.
set_source_files_properties(support/random_numbers.cpp support/random_expressions.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_library(test_support STATIC support/devices.cpp ${random_sources} ${fake_sources})
compile_by_folder(test_support)
target_include_directories(test_support PUBLIC support "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(test_support PRIVATE GYRE_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC gyre simulator GTest::gtest_main ${CMAKE_DL_LIBS})

foreach(suite IN ITEMS compiler runtime)
  file(GLOB suite_sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${suite_sources})
  compile_by_folder(${suite}_tests)
  target_link_libraries(${suite}_tests PRIVATE test_support)
endforeach()
# The package tests link this one object with the shared library.
set_source_files_properties(compiler/builder_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_library(unusable_driver MODULE support/unusable_driver.cpp)
set_target_properties(unusable_driver PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
# It answers every call with one function, which UBSan would hold against the caller.
target_compile_options(unusable_driver PRIVATE -fno-sanitize=all)
add_dependencies(runtime_tests unusable_driver)

# Every build compiles the fuzzer's targets, and one whose sanitizers guide libFuzzer links them.
find_package(ZLIB REQUIRED)
add_library(fuzz_targets OBJECT fuzz/targets.cpp ../cli/gzip.cpp ../cli/zip.cpp)
target_include_directories(fuzz_targets PRIVATE support "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}/cli")
target_link_libraries(fuzz_targets PUBLIC gyre ZLIB::ZLIB)
if(GYRE_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(gyre_fuzz)
  target_link_libraries(gyre_fuzz PRIVATE fuzz_targets)
  target_link_options(gyre_fuzz PRIVATE -fsanitize=fuzzer)
endif()

find_path(GYRE_CUDA_INCLUDE cudaTypedefs.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(GYRE_CUDA_INCLUDE)
  add_library(driver_declarations OBJECT support/declarations.cpp)
  target_include_directories(driver_declarations SYSTEM PRIVATE "${GYRE_CUDA_INCLUDE}")
  target_link_libraries(driver_declarations PRIVATE test_support)
else()
  message(STATUS "Skipped: checking the driver's declarations needs cuda.h; set CUDA_HOME")
endif()
