include(${CMAKE_CURRENT_LIST_DIR}/batches.cmake)

# Lays out the build's include directory like an installed one, so that <faultline/...> works in both.
function(faultline_link_headers)
  set(root ${PROJECT_BINARY_DIR}/include/faultline)
  file(MAKE_DIRECTORY ${root})
  file(GLOB entries CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sim/*)
  foreach(entry ${entries} ${PROJECT_SOURCE_DIR}/models ${PROJECT_SOURCE_DIR}/experiments)
    cmake_path(GET entry FILENAME name)
    file(CREATE_LINK ${entry} ${root}/${name} SYMBOLIC)
  endforeach()
endfunction()

function(faultline_set_options target)
  target_compile_features(${target} PUBLIC cxx_std_23)
  # Relocatable unity files let ccache share objects between checkouts.
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF UNITY_BUILD_RELOCATABLE ON)
  # Fused multiply-add would let rounding, and so a run, differ between machines.
  target_compile_options(${target} PRIVATE -ffp-contract=off
    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wold-style-cast
    -Woverloaded-virtual -Wimplicit-fallthrough -Wno-missing-field-initializers
    $<$<BOOL:${FAULTLINE_WERROR}>:-Werror>)
  # GCC compiles faster if it collects its garbage only past 512 MB.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=524288>)
endfunction()

# Compiles `target` at -Og in GCC's release builds. Clang's -Og is its -O1, which saves little.
function(faultline_set_cold_options target)
  set(options -Og)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    # -O2 implies these, and GCC rejects a precompiled header that was built with other values.
    list(APPEND options -munroll-only-small-loops -mvzeroupper)
  endif()
  target_compile_options(${target} PRIVATE "$<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU>>:${options}>")
  # AddressSanitizer's checks compile faster as calls than inline.
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_compile_options(${target} PRIVATE --param=asan-instrumentation-with-call-threshold=0)
  endif()
endfunction()

# Adds `target`, whose precompiled header holds cmake/precompiled.hpp and the headers in the further arguments.
function(faultline_add_precompiled_header target)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/empty.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/empty.cpp)
  faultline_set_options(${target})
  target_link_libraries(${target} PRIVATE faultline_headers)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake)
  target_precompile_headers(${target} PRIVATE <precompiled.hpp> ${ARGN})
  if(CMAKE_CXX_COMPILER_LAUNCHER MATCHES "ccache$")
    set_target_properties(${target} PROPERTIES
      CXX_COMPILER_LAUNCHER ${PROJECT_SOURCE_DIR}/cmake/checksum_precompiled_header)
  endif()
endfunction()

function(faultline_reuse_precompiled_header target header_target)
  if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake)
    target_precompile_headers(${target} REUSE_FROM ${header_target})
  endif()
endfunction()

function(faultline_set_unity_sources target)
  target_sources(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  faultline_set_options(${target})
endfunction()

# Adds an object library for each batch under `directory`, without the sources that match the regular expression
# EXCLUDE, and sets `batches_variable` to the batches' names.
function(faultline_add_batches batches_variable directory)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "EXCLUDE" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/${directory}/*.cpp)
  if(arg_EXCLUDE)
    list(FILTER sources EXCLUDE REGEX ${arg_EXCLUDE})
  endif()
  set(batches "")
  foreach(source ${sources})
    cmake_path(GET source PARENT_PATH source_directory)
    string(REGEX MATCH "^[^/]+(/[^/]+)?" batch ${source_directory})
    foreach(nested_batch ${FAULTLINE_NESTED_BATCHES})
      if(source MATCHES "^(${nested_batch})/")
        set(batch ${CMAKE_MATCH_1})
      endif()
    endforeach()
    string(MAKE_C_IDENTIFIER faultline_batch_${batch} target)
    if(NOT TARGET ${target})
      list(APPEND batches ${batch})
      add_library(${target} OBJECT EXCLUDE_FROM_ALL)
      faultline_set_unity_sources(${target})
      faultline_reuse_precompiled_header(${target} faultline_precompiled)
      target_link_libraries(${target} PRIVATE faultline_headers)
      if(batch IN_LIST FAULTLINE_COLD_BATCHES)
        faultline_set_cold_options(${target})
      endif()
    endif()
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/${source})
  endforeach()
  set(${batches_variable} ${batches} PARENT_SCOPE)
endfunction()

# Adds the objects of the batches in the further arguments to `target`. The cold ones come last, because the linker
# keeps the first copy of an inline function.
function(faultline_add_batch_objects target)
  set(hot_objects "")
  set(cold_objects "")
  foreach(batch ${ARGN})
    string(MAKE_C_IDENTIFIER faultline_batch_${batch} batch_target)
    if(batch IN_LIST FAULTLINE_COLD_BATCHES)
      list(APPEND cold_objects $<TARGET_OBJECTS:${batch_target}>)
    else()
      list(APPEND hot_objects $<TARGET_OBJECTS:${batch_target}>)
    endif()
  endforeach()
  target_sources(${target} PRIVATE ${hot_objects} ${cold_objects})
  faultline_set_options(${target})
endfunction()

# ccache makes __FILE__ relative to the build directory, and faultline::check finds its regressions by that path.
function(faultline_keep_absolute_paths target)
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "")
endfunction()
