# The pages are the same in every build, so only an optimized one drives them in browsers.
if(CMAKE_BUILD_TYPE STREQUAL "Release" AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/node_modules)
  add_executable(viewer_fixtures fixtures.cpp)
  faultline_set_options(viewer_fixtures)
  faultline_set_test_options(viewer_fixtures)
  target_link_libraries(viewer_fixtures PRIVATE faultline::sim)
  add_test(NAME viewer/chromium COMMAND node chromium.test.js WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_test(NAME viewer/firefox COMMAND node flows.test.js WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(viewer/chromium viewer/firefox PROPERTIES
    ENVIRONMENT "FAULTLINE=$<TARGET_FILE:faultline>;FIXTURES=$<TARGET_FILE:viewer_fixtures>")
  set_tests_properties(viewer/firefox PROPERTIES ENVIRONMENT_MODIFICATION TEST_BROWSER=set:firefox)
else()
  message(STATUS "Leaving out the browser tests; ./dev test sets them up")
endif()
