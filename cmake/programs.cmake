# The faultline command, and the demo alone.
faultline_add_batches(experiment_batches experiments EXCLUDE "/main\\.cpp$|/examples/")

set(scenario_batches ${experiment_batches})
list(FILTER scenario_batches INCLUDE REGEX "^experiments/scenarios")
add_library(faultline_scenarios STATIC EXCLUDE_FROM_ALL)
faultline_add_batch_objects(faultline_scenarios ${scenario_batches})
target_link_libraries(faultline_scenarios PUBLIC faultline::sql)

set(command_batches ${experiment_batches})
list(REMOVE_ITEM command_batches ${scenario_batches})
add_library(faultline_experiments STATIC EXCLUDE_FROM_ALL)
faultline_add_batch_objects(faultline_experiments ${command_batches})
target_link_libraries(faultline_experiments PUBLIC faultline_scenarios nlohmann_json::nlohmann_json)

# Links the batches' objects and no archive, so that the order of hot and cold objects holds across the libraries.
function(faultline_add_program target main_source)
  add_executable(${target} ${main_source})
  faultline_add_batch_objects(${target} ${ARGN})
  faultline_reuse_precompiled_header(${target} faultline_precompiled)
  target_link_libraries(${target} PRIVATE faultline_headers)
endfunction()

faultline_add_program(faultline experiments/main.cpp ${sim_batches} ${model_batches} ${sql_batches} ${experiment_batches})
target_link_libraries(faultline PRIVATE ${FAULTLINE_PG_QUERY_LIBRARY})
faultline_add_program(faultline-demo experiments/demo/main.cpp ${FAULTLINE_DEMO_BATCHES})
set_target_properties(faultline-demo PROPERTIES EXCLUDE_FROM_ALL ON)
faultline_add_program(faultline-benchmark experiments/benchmark/main.cpp ${sim_batches} experiments/benchmark)
set_target_properties(faultline-benchmark PROPERTIES EXCLUDE_FROM_ALL ON)
list(FILTER scenario_batches EXCLUDE REGEX "/sql")
faultline_add_program(faultline-scenarios experiments/scenarios/main.cpp ${sim_batches} ${model_batches} ${scenario_batches})
set_target_properties(faultline-scenarios PROPERTIES EXCLUDE_FROM_ALL ON)
