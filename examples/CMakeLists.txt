add_library(scan_matcher STATIC scan/matcher.cpp scan/streamer.cpp)
target_include_directories(scan_matcher PUBLIC scan)
target_link_libraries(scan_matcher PUBLIC gyre::gyre)

add_executable(scan scan/main.cpp)
target_link_libraries(scan PRIVATE scan_matcher)
