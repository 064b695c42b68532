add_test(NAME Layout.refusals COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/includes-test ${PROJECT_SOURCE_DIR}/packaging/check-includes)
