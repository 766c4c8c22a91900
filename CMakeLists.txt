cmake_minimum_required(VERSION 3.22)
project(gyre VERSION 0.1.0 LANGUAGES CXX DESCRIPTION "A compiler and run time for GPU programs that are made at run time")

option(GYRE_BUILD_COMMAND "Build the gyre command, which needs CLI11 and zlib" ${PROJECT_IS_TOP_LEVEL})
option(GYRE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(GYRE_BUILD_TESTS "Build the tests and benchmarks, which need GoogleTest" OFF)
option(GYRE_BUILD_PYTHON "Build the Python module, which needs nanobind" OFF)
option(GYRE_INSTALL "Build the shared library, and add the rules to install and package" ${PROJECT_IS_TOP_LEVEL})
option(GYRE_UNITY "Compile each folder as one file: quicker from scratch, slower after one edit" ON)
option(GYRE_WERROR "Treat warnings as errors" OFF)
set(GYRE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2")
  set(CMAKE_CXX_EXTENSIONS OFF)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
  find_program(CMAKE_CXX_COMPILER_LAUNCHER ccache)
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    set(CMAKE_CXX_COMPILER_LAUNCHER "")
  endif()
endif()

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<BOOL:${GYRE_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # g++ 12 and 13 report these inside std::string, std::optional and std::vector, where they cannot happen.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized -Wno-array-bounds -Wno-stringop-overflow -Wno-stringop-overread)
  # g++ 13 takes any reference that a call with a temporary argument returns to be dangling.
  add_compile_options(-Wno-dangling-reference)
endif()
if(GYRE_SANITIZE)
  add_compile_options(-fsanitize=${GYRE_SANITIZE} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -O1 -g1)
  add_link_options(-fsanitize=${GYRE_SANITIZE})
endif()

# Most of a small file's compile time goes to the standard headers, which the files of a folder can share.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${GYRE_UNITY} UNITY_BUILD_MODE GROUP)
  get_target_property(files ${target} SOURCES)
  foreach(file IN LISTS files)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties("${file}" PROPERTIES UNITY_GROUP "${group}")
  endforeach()
endfunction()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
file(GLOB_RECURSE headers CONFIGURE_DEPENDS src/*.hpp include/*)
file(GLOB modules CONFIGURE_DEPENDS stdlib/*.gyre)

function(generate_source name input)
  set(script "${PROJECT_SOURCE_DIR}/cmake/${name}.cmake")
  add_custom_command(
    OUTPUT generated/${name}.cpp
    COMMAND "${CMAKE_COMMAND}" -DINPUT=${input} -DOUTPUT=generated/${name}.cpp -P "${script}"
    DEPENDS "${script}" ${ARGN}
    VERBATIM)
endfunction()
generate_source(embed_stdlib "${PROJECT_SOURCE_DIR}/stdlib" ${modules})
generate_source(digest_sources "${PROJECT_SOURCE_DIR}" ${sources} ${headers})

find_package(Threads REQUIRED)
add_library(gyre_objects OBJECT ${sources})
compile_by_folder(gyre_objects)
target_sources(gyre_objects PRIVATE generated/embed_stdlib.cpp generated/digest_sources.cpp)
set_target_properties(gyre_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                              VISIBILITY_INLINES_HIDDEN ON)
target_compile_features(gyre_objects PRIVATE cxx_std_20)
target_include_directories(gyre_objects PRIVATE include src)
# Calls of the public API from within, such as those of Type, may then be inlined.
target_compile_options(gyre_objects PRIVATE -fno-semantic-interposition)
# The CPU device must round after every operation, as the GPU does.
target_compile_options(gyre_objects PRIVATE -ffp-contract=off -fno-fast-math -fno-math-errno)
target_compile_definitions(gyre_objects PRIVATE GYRE_VERSION="${PROJECT_VERSION}")
# The interpreter's speed is that of these files' loops over lanes.
set(lane_loops src/ir/evaluate.cpp src/cpu/machine.cpp)
if(NOT GYRE_SANITIZE)
  set_source_files_properties(${lane_loops} PROPERTIES COMPILE_OPTIONS -O3) # -O2 does not vectorise them.
elseif(GYRE_SANITIZE MATCHES "fuzzer-no-link")
  # Tracing their comparisons would be slow, and would teach a fuzzer nothing about its input.
  set_source_files_properties(${lane_loops} PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=fuzzer-no-link")
endif()

function(add_gyre_library name kind)
  add_library(${name} ${kind} $<TARGET_OBJECTS:gyre_objects>)
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${name} PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
endfunction()
add_gyre_library(gyre STATIC)
add_library(gyre::gyre ALIAS gyre)

# pip cannot fetch these two, and the Python package is of use without the command.
if(SKBUILD AND GYRE_BUILD_COMMAND)
  find_package(CLI11 QUIET)
  find_package(ZLIB QUIET)
  if(NOT CLI11_FOUND OR NOT ZLIB_FOUND)
    message(WARNING "The package will lack the gyre command; install CLI11 and zlib, and build it again")
    set(GYRE_BUILD_COMMAND OFF)
  endif()
endif()

if(GYRE_BUILD_COMMAND)
  find_package(CLI11 REQUIRED)
  find_package(ZLIB REQUIRED)
  file(GLOB command_sources CONFIGURE_DEPENDS cli/*.cpp)
  add_executable(gyre_command ${command_sources})
  compile_by_folder(gyre_command)
  set_target_properties(gyre_command PROPERTIES OUTPUT_NAME gyre)
  target_link_libraries(gyre_command PRIVATE gyre CLI11::CLI11 ZLIB::ZLIB)
  # Only argument parsing is in this file, and optimising CLI11 takes longer than the rest of the command.
  set_source_files_properties(cli/main.cpp PROPERTIES COMPILE_OPTIONS -O0)
  if(SKBUILD)
    install(TARGETS gyre_command DESTINATION "${SKBUILD_SCRIPTS_DIR}")
  endif()
endif()

if(GYRE_INSTALL AND NOT GYRE_SANITIZE)
  include(cmake/packages.cmake)
endif()
if(GYRE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(GYRE_BUILD_EXAMPLES OR GYRE_BUILD_TESTS)
  add_subdirectory(examples)
endif()
if(GYRE_BUILD_TESTS)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
