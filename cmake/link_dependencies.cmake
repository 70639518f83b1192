# What linking needs. The build and the installed package both read this.
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)
find_package(fmt REQUIRED)

# libcsv ships no CMake file.
find_library(FAULTLINE_CSV_LIBRARY csv REQUIRED)
if(NOT TARGET faultline::libcsv)
  add_library(faultline::libcsv UNKNOWN IMPORTED)
  set_target_properties(faultline::libcsv PROPERTIES IMPORTED_LOCATION ${FAULTLINE_CSV_LIBRARY})
endif()

# Only faultline::catch2 needs it, and a Catch2 that the project already has comes first.
if(NOT TARGET Catch2::Catch2)
  find_package(Catch2 QUIET)
endif()
