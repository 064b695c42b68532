find_program(HALO_LOWDOWN lowdown REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.[1-8].md)
foreach(source ${sources})
  cmake_path(GET source STEM LAST_ONLY page)
  cmake_path(GET page STEM LAST_ONLY name)
  string(REGEX MATCH ".$" section ${page})
  add_custom_command(OUTPUT ${page} DEPENDS ${source} VERBATIM
    COMMAND ${HALO_LOWDOWN} -s -Tman --out-no-smarty --parse-no-super -M title=${name} -M section=${section}
            -M "source=Halo ${PROJECT_VERSION}" -M volume=Halo -o ${page} ${source}
    # groff warns of each line in a narrow cell that it cannot justify.
    COMMAND sed -i "/^[.]TH/a .ad l" ${page}
    # This first line tells man that the page may have tables.
    COMMAND sed -i [[1i '\\" t]] ${page})
  set(component daemon)
  if(name MATCHES "^halo-(cc|split|buildpackage)$")
    set(component compiler)
  endif()
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION share/man/man${section} COMPONENT ${component})
  list(APPEND pages ${page})
endforeach()
add_custom_target(halo_man ALL DEPENDS ${pages})
