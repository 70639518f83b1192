include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/faultline)

foreach(name sim models catch2 process)
  if(NOT TARGET faultline_${name})
    continue()
  endif()
  set_target_properties(faultline_${name} PROPERTIES EXPORT_NAME ${name})
  install(TARGETS faultline_${name} EXPORT faultline-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()

install(CODE "
  set(source_include_directory \"${PROJECT_BINARY_DIR}/include/faultline\")
  set(staging_directory \"${PROJECT_BINARY_DIR}/installed_headers\")
  include(\"${PROJECT_SOURCE_DIR}/cmake/stage_headers.cmake\")")
install(DIRECTORY ${PROJECT_BINARY_DIR}/installed_headers/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/faultline)

if(TARGET faultline)
  install(TARGETS faultline)
  install(DIRECTORY experiments/examples DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN __pycache__ EXCLUDE
    REGEX "/examples/CMakeLists.txt$" EXCLUDE)
endif()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})

write_basic_package_version_file(faultline-config-version.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT faultline-targets NAMESPACE faultline:: DESTINATION ${package})
# Under its installed name, find_package could pick it from a clone.
install(FILES cmake/package_config.cmake DESTINATION ${package} RENAME faultline-config.cmake)
install(FILES cmake/compiler.cmake cmake/consumer.cmake cmake/link_dependencies.cmake
  ${PROJECT_BINARY_DIR}/faultline-config-version.cmake DESTINATION ${package})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Faultline project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libboost-dev, libboost-context-dev, libfmt-dev, libcsv-dev")
if(TARGET faultline_process)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libzydis-dev")
endif()
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "catch2, gnuplot-nox")
include(CPack)
