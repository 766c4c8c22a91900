find_package(GTest REQUIRED)

add_library(test_support STATIC support/devices.cpp)
target_include_directories(test_support PUBLIC support "${PROJECT_SOURCE_DIR}/src")
target_compile_definitions(test_support PRIVATE GYRE_ROOT="${PROJECT_SOURCE_DIR}")
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC gyre GTest::gtest_main ${CMAKE_DL_LIBS})

foreach(suite IN ITEMS compiler runtime)
  file(GLOB suite_sources CONFIGURE_DEPENDS ${suite}/*.cpp)
  add_executable(${suite}_tests ${suite_sources})
  target_link_libraries(${suite}_tests PRIVATE test_support)
endforeach()
