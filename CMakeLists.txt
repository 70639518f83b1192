cmake_minimum_required(VERSION 4.4)
project(faultline VERSION 0.5.0 DESCRIPTION "A deterministic testbed for distributed systems" LANGUAGES CXX)

include(cmake/compiler.cmake)

option(FAULTLINE_BUILD_PROGRAM "Build the faultline command" ${PROJECT_IS_TOP_LEVEL})
option(FAULTLINE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FAULTLINE_BUILD_BENCHMARKS "Build the benchmarks (needs Google Benchmark and SimGrid)" OFF)
option(FAULTLINE_INSTALL "Make the install and package targets" ${PROJECT_IS_TOP_LEVEL})
option(FAULTLINE_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/consumer.cmake)
include(cmake/dependencies.cmake)
include(cmake/page.cmake)
include(cmake/targets.cmake)

faultline_link_headers()

# What the batches compile against.
add_library(faultline_headers INTERFACE)
target_include_directories(faultline_headers INTERFACE ${PROJECT_BINARY_DIR}/include)
target_compile_definitions(faultline_headers INTERFACE FAULTLINE_VERSION="${PROJECT_VERSION}")
target_link_libraries(faultline_headers INTERFACE
  Boost::context ${FAULTLINE_FMT} faultline::libcsv CLI11::CLI11 nlohmann_json::nlohmann_json)
faultline_add_precompiled_header(faultline_precompiled)

faultline_add_batches(sim_batches sim EXCLUDE "/catch2/|^sim/(process|scenario_file)/")
faultline_embed_page(faultline_batch_sim_report)
add_library(faultline_sim STATIC)
add_library(faultline::sim ALIAS faultline_sim)
faultline_add_batch_objects(faultline_sim ${sim_batches})
target_include_directories(faultline_sim PUBLIC $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
target_link_libraries(faultline_sim PUBLIC Boost::context ${FAULTLINE_FMT} PRIVATE faultline::libcsv)

faultline_add_batches(model_batches models EXCLUDE "^models/sql/")
add_library(faultline_models STATIC)
add_library(faultline::models ALIAS faultline_models)
faultline_add_batch_objects(faultline_models ${model_batches})
target_link_libraries(faultline_models PUBLIC faultline::sim)

include(cmake/process.cmake)

add_library(faultline_catch2 INTERFACE)
add_library(faultline::catch2 ALIAS faultline_catch2)
faultline_add_catch2_bridge(faultline_catch2 ${PROJECT_SOURCE_DIR}/sim/testing/catch2/bridge.cpp)
target_link_libraries(faultline_catch2 INTERFACE faultline::sim
  $<TARGET_NAME_IF_EXISTS:Catch2::Catch2> $<TARGET_NAME_IF_EXISTS:Catch2::Catch2WithMain>)

if(FAULTLINE_BUILD_PROGRAM OR FAULTLINE_BUILD_TESTS)
  include(cmake/sql.cmake)
  include(cmake/programs.cmake)
  include(cmake/scenario_file.cmake)
endif()

if(FAULTLINE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(experiments/examples)
  add_subdirectory(tests)
endif()

if(FAULTLINE_INSTALL)
  include(cmake/install.cmake)
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # A project that fetches this one builds only what it links.
  set_target_properties(faultline_sim faultline_models PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
