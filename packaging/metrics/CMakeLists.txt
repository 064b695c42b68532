# The unit names the prefix, which `cmake --install --prefix` may choose after configuring.
install(CODE "
  get_filename_component(PREFIX \"\${CMAKE_INSTALL_PREFIX}\" ABSOLUTE)
  configure_file(\"${CMAKE_CURRENT_SOURCE_DIR}/halo-metrics.service\" \"${CMAKE_CURRENT_BINARY_DIR}\" @ONLY)
")
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/halo-metrics.service halo-metrics.timer DESTINATION lib/systemd/system)
