set(here ${CMAKE_CURRENT_BINARY_DIR})
# These names also hold debian/changelog to the project's version.
set(debs ${here}/halo_${PROJECT_VERSION}_amd64.deb ${here}/halo-cc_${PROJECT_VERSION}_amd64.deb)

add_test(NAME Packages.build COMMAND ${PROJECT_SOURCE_DIR}/packaging/build-debs ${PROJECT_BINARY_DIR} ${here})
add_test(NAME Packages.lintian COMMAND lintian --allow-root --fail-on error,warning ${debs})
add_test(NAME Service.story COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run container ${here} ${debs})

set_tests_properties(Packages.build PROPERTIES FIXTURES_SETUP packages)
set_tests_properties(Packages.lintian Service.story PROPERTIES FIXTURES_REQUIRED packages)
set_tests_properties(Service.story PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 1800)
