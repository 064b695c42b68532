# The unit names the prefix, which `cmake --install --prefix` may choose after configuring.
install(CODE "
  get_filename_component(PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/halod.service\" \"${CMAKE_CURRENT_BINARY_DIR}/halod.service\" @ONLY)
")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/halod.service DESTINATION lib/systemd/system)
install(FILES org.halo.Halo1.conf DESTINATION share/dbus-1/system.d)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION share/doc/halo)
install(DIRECTORY examples DESTINATION share/doc/halo)
install(DIRECTORY DESTINATION lib/halo/policy.d)
