# Included by the top level under HALO_SANITIZE. C is left alone, since only the tests' subjects are written in it.
set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${flags};-O0;-gline-tables-only;-D_GLIBCXX_ASSERTIONS>")
add_link_options("$<$<LINK_LANGUAGE:CXX>:${flags};-fuse-ld=lld>")

# The plugin runs inside clang, and the worker under limits that leave a sanitizer no room. tests/sanitize/run takes
# them from a plain build.
list(REMOVE_ITEM parts shim daemon/worker)
foreach(target halo_cc halo_cxx halo_plugin halo_worker)
  add_executable(${target} IMPORTED GLOBAL)
endforeach()
set_target_properties(halo_cc PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/bin/halo-cc)
set_target_properties(halo_cxx PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/bin/halo-c++)
set_target_properties(halo_plugin PROPERTIES IMPORTED_LOCATION ${PROJECT_BINARY_DIR}/lib/halo/plugin.so)
