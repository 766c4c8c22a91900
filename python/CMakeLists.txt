find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

# From Python 3.12 on, one module serves every later version too.
nanobind_add_module(_native STABLE_ABI NOMINSIZE NB_SUPPRESS_WARNINGS native/arrays.cpp native/datalog.cpp native/graphs.cpp
                    native/module.cpp native/scanners.cpp native/session.cpp native/shortcut.cpp native/unfinished.cpp)
compile_by_folder(_native)
target_link_libraries(_native PRIVATE gyre)
# Another copy of Gyre in the process must not be mistaken for this one.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

if(SKBUILD)
  install(TARGETS _native LIBRARY DESTINATION gyre)
else()
  # With PYTHONPATH=build/python, the package can be imported where it was built.
  set(package "${CMAKE_CURRENT_BINARY_DIR}/gyre")
  set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
  file(GLOB_RECURSE package_files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/gyre" gyre/*.py gyre/*.pyi gyre/py.typed)
  foreach(name IN LISTS package_files)
    cmake_path(GET name PARENT_PATH folder)
    file(MAKE_DIRECTORY "${package}/${folder}")
    file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/gyre/${name}" "${package}/${name}" SYMBOLIC)
  endforeach()
endif()
