# Units name the prefix, which `cmake --install --prefix` may choose after configuring.
foreach(unit halod.service halo-fleet.socket halo-fleet@.service)
  install(CODE "
    get_filename_component(PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
    configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/${unit}\" \"${CMAKE_CURRENT_BINARY_DIR}/${unit}\" @ONLY)
  ")
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION lib/systemd/system)
endforeach()
install(FILES run-halod.mount DESTINATION lib/systemd/system)
install(FILES org.halo.Halo1.conf DESTINATION share/dbus-1/system.d)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/halo)
install(DIRECTORY examples DESTINATION share/doc/halo)
install(DIRECTORY DESTINATION lib/halo/policy.d)
