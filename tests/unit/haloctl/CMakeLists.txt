halo_test(haloctl SOURCES doctor_test.cpp haloctl_test.cpp LIBRARIES halo_haloctl system_fixture)

foreach(script cli-test tune-test views-test)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} cases REGEX "^case_")
  list(TRANSFORM cases REPLACE "^case_([a-z_]+).*" "\\1")
  foreach(case ${cases})
    add_test(NAME Cli.${case} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${PROJECT_BINARY_DIR} ${case})
    set_tests_properties(Cli.${case} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 180)
  endforeach()
endforeach()

foreach(shell bash fish zsh)
  add_test(NAME Completion.${shell} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/completion-test $<TARGET_FILE:haloctl>
           ${PROJECT_SOURCE_DIR}/packaging/completions ${shell})
  set_tests_properties(Completion.${shell} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 60)
endforeach()
