# Outside the default build, since only the fuzz preset (Clang) can link them. `./dev fuzz` runs one.
foreach(name history sql stored_files)
  add_executable(${name}_fuzzer EXCLUDE_FROM_ALL ${name}_fuzzer.cpp)
  faultline_set_options(${name}_fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE faultline::sim)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
endforeach()
target_link_libraries(sql_fuzzer PRIVATE faultline::sql)
