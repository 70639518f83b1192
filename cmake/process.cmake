# faultline::process, which runs unmodified programs. Nothing else in the libraries depends on it.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  find_library(FAULTLINE_ZYDIS_LIBRARY Zydis)
endif()
if(NOT FAULTLINE_ZYDIS_LIBRARY)
  return()
endif()
set(generated ${PROJECT_BINARY_DIR}/process)

# The stub is a freestanding program, and the guests' vDSO. It takes none of the build type's instrumentation.
file(GLOB stub_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/sim/process/host/stub/*.cpp)
add_library(faultline_stub MODULE EXCLUDE_FROM_ALL)
faultline_set_unity_sources(faultline_stub ${stub_sources})
target_include_directories(faultline_stub PRIVATE ${PROJECT_BINARY_DIR}/include)
set(uninstrumented -fno-sanitize=all -fno-profile-arcs -fno-lto)
target_compile_options(faultline_stub PRIVATE ${uninstrumented} -O2 -g0 -mno-sse -mno-mmx -fno-exceptions
  -fno-stack-protector -fcf-protection=none -U_GLIBCXX_ASSERTIONS -D_GLIBCXX_NO_ASSERTIONS)
target_link_options(faultline_stub PRIVATE ${uninstrumented} -nostdlib -s -fuse-ld=bfd
  $<$<CXX_COMPILER_ID:Clang>:-Wno-unused-command-line-argument>
  LINKER:--entry=start_stub,-Ttext-segment=0x700000000000,--no-undefined,--hash-style=both,-z,norelro
  LINKER:-z,noseparate-code,-soname,linux-vdso.so.1
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/sim/process/host/stub/exports.map)
add_custom_command(OUTPUT ${generated}/stub_image.inc DEPENDS faultline_stub
  COMMAND ${CMAKE_COMMAND} -Dinput=$<TARGET_FILE:faultline_stub> -Doutput=${generated}/stub_image.inc
    -P ${CMAKE_CURRENT_LIST_DIR}/embed_bytes.cmake)

find_file(FAULTLINE_SYSCALL_HEADER asm/unistd_64.h PATH_SUFFIXES x86_64-linux-gnu REQUIRED)
file(STRINGS ${FAULTLINE_SYSCALL_HEADER} syscall_names REGEX "^#define __NR_")
list(TRANSFORM syscall_names REPLACE "#define __NR_(.*) (.*)" "{\\2, \"\\1\"},\n")
list(JOIN syscall_names "" syscall_names)
file(CONFIGURE OUTPUT ${generated}/syscall_names.inc CONTENT "${syscall_names}")

faultline_add_batches(process_batches sim/process EXCLUDE "/stub/")
target_sources(faultline_batch_sim_process_host PRIVATE ${generated}/stub_image.inc)
target_include_directories(faultline_batch_sim_process_host PRIVATE ${generated})
target_include_directories(faultline_batch_sim_process_kernel PRIVATE ${generated})
list(REMOVE_ITEM process_batches sim/process/scenario/loader)

add_library(faultline_process STATIC)
add_library(faultline::process ALIAS faultline_process)
faultline_add_batch_objects(faultline_process ${process_batches})
target_link_libraries(faultline_process PUBLIC faultline::sim PRIVATE Zydis)
if(NOT PROJECT_IS_TOP_LEVEL AND NOT FAULTLINE_INSTALL)
  set_target_properties(faultline_process PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
