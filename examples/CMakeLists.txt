add_executable(scan scan/main.cpp)
target_link_libraries(scan PRIVATE gyre::gyre)

file(READ liveness/liveness.gyre liveness_text)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS liveness/liveness.gyre)
file(CONFIGURE OUTPUT liveness_text.hpp CONTENT "inline constexpr const char* liveness_text = R\"gyre(@liveness_text@)gyre\";\n" @ONLY)
add_executable(liveness liveness/main.cpp)
target_include_directories(liveness PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(liveness PRIVATE gyre::gyre)
