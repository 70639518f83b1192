# The programs that tests/sim/process runs. They are never instrumented, since a sanitizer needs the real kernel.
function(faultline_add_guest name source)
  add_executable(guest_${name} ${source})
  faultline_set_options(guest_${name})
  set_target_properties(guest_${name} PROPERTIES OUTPUT_NAME ${name})
  target_compile_options(guest_${name} PRIVATE -fno-sanitize=all -O0 -g)
  target_link_options(guest_${name} PRIVATE -fno-sanitize=all)
  add_dependencies(test_sim_process guest_${name})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  faultline_add_guest(${name} ${source})
endforeach()
faultline_add_guest(static_behaviors behaviors.cpp)
target_link_options(guest_static_behaviors PRIVATE -static)

target_compile_definitions(test_sim_process PRIVATE FAULTLINE_GUEST_DIRECTORY="${CMAKE_CURRENT_BINARY_DIR}")
