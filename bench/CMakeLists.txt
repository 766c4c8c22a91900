file(GLOB bench_sources CONFIGURE_DEPENDS *.cpp)
add_executable(gyre_bench ${bench_sources})
target_link_libraries(gyre_bench PRIVATE scan_matcher)
target_include_directories(gyre_bench PRIVATE "${PROJECT_SOURCE_DIR}/tests/support" "${PROJECT_SOURCE_DIR}/src")
