option(FAULTLINE_FMT_HEADER_ONLY "Use fmt without its library, as libc++ builds must" OFF)

include(${CMAKE_CURRENT_LIST_DIR}/link_dependencies.cmake)
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

set(FAULTLINE_FMT fmt::fmt)
if(FAULTLINE_FMT_HEADER_ONLY)
  set(FAULTLINE_FMT fmt::fmt-header-only)
endif()
