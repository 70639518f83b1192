# The reader of scenario files. Only the command and its tests link it, and with it toml++.
find_package(tomlplusplus REQUIRED)
faultline_add_batches(scenario_file_batches sim/scenario_file)
add_library(faultline_scenario_file STATIC EXCLUDE_FROM_ALL)
faultline_add_batch_objects(faultline_scenario_file ${scenario_file_batches})
target_link_libraries(faultline_scenario_file PUBLIC faultline::sim)
# A build that cannot use fmt's library, because of its standard library, cannot use this one either.
if(FAULTLINE_FMT_HEADER_ONLY)
  target_include_directories(faultline_batch_sim_scenario_file SYSTEM PRIVATE
    $<TARGET_PROPERTY:tomlplusplus::tomlplusplus,INTERFACE_INCLUDE_DIRECTORIES>)
else()
  target_link_libraries(faultline_batch_sim_scenario_file PRIVATE tomlplusplus::tomlplusplus)
  target_link_libraries(faultline_scenario_file PRIVATE tomlplusplus::tomlplusplus)
endif()

target_link_libraries(faultline_scenarios PUBLIC faultline_scenario_file)
target_link_libraries(faultline PRIVATE faultline_scenario_file)

if(TARGET faultline_process)
  faultline_add_batch_objects(faultline_scenario_file sim/process/scenario/loader)
  target_link_libraries(faultline_scenario_file PUBLIC faultline::process)
  target_compile_definitions(faultline_scenario_file INTERFACE FAULTLINE_HAS_PROCESS)
  target_compile_definitions(faultline_batch_experiments_studies PRIVATE FAULTLINE_HAS_PROCESS)
endif()
