set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compiler)

pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(halo_llvm INTERFACE)
target_include_directories(halo_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(halo_llvm INTERFACE LLVM)

# The drivers link only LLVM's support library, statically, so that they start at once.
function(halo_driver target name compiler)
  add_executable(${target} driver/main.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE HALO_COMPILER="${compiler}")
  target_link_libraries(${target} PRIVATE LLVMSupport -Wl,--gc-sections,--as-needed)
  add_dependencies(${target} halo_plugin halo_runtime)
  halo_install(${target} bin)
endfunction()
halo_driver(halo_cc halo-cc ${HALO_CLANG})
halo_driver(halo_cxx halo-c++ ${HALO_CLANGXX})
foreach(file compile.cfg link.cfg runtime.ld split-bfd.cfg split-bfd.ld split-lld.cfg split-lld.ld)
  configure_file(driver/${file} ${PROJECT_BINARY_DIR}/lib/halo/${file} COPYONLY)
  install(FILES driver/${file} DESTINATION lib/halo)
endforeach()
foreach(script bin/halo-split bin/halo-buildpackage lib/halo/as-gcc lib/halo/check-symbols)
  cmake_path(GET script FILENAME name)
  cmake_path(GET script PARENT_PATH directory)
  configure_file(driver/${name} ${PROJECT_BINARY_DIR}/${script} COPYONLY)
  install(PROGRAMS driver/${name} DESTINATION ${directory})
endforeach()

add_library(halo_plugin MODULE
  plugin/choices.cpp plugin/container.cpp plugin/dispatch_choice.cpp plugin/dispatch_loop.cpp
  plugin/embed.cpp plugin/gate.cpp plugin/lines.cpp plugin/long_loop.cpp
  plugin/loop_choice.cpp plugin/notices.cpp plugin/plugin.cpp plugin/records.cpp plugin/recursion.cpp
  plugin/remainders.cpp plugin/room.cpp)
target_precompile_headers(halo_plugin PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PassManager.h>)
set_target_properties(halo_plugin PROPERTIES PREFIX "" OUTPUT_NAME plugin CXX_VISIBILITY_PRESET hidden)
target_link_libraries(halo_plugin PRIVATE halo_llvm PkgConfig::zstd)
halo_install(halo_plugin lib/halo)

# Code that runs inside programs has flags of its own, whatever the rest is built with.
function(halo_in_process target source output)
  add_custom_command(OUTPUT ${output}
    COMMAND ${HALO_CLANGXX} -std=c++20 -O2 -Wall -Wextra -Werror -Wno-missing-designated-field-initializers
            -fPIC -fvisibility=hidden -fno-builtin -fno-exceptions -fno-stack-protector -fno-ident ${ARGN}
            -I${PROJECT_SOURCE_DIR} -MD -MF ${target}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${target}.d)
  add_custom_target(${target} ALL DEPENDS ${output})
endfunction()
halo_in_process(halo_runtime runtime/runtime.cpp ${PROJECT_BINARY_DIR}/lib/halo/runtime.o
  -mno-implicit-float -fno-vectorize -fno-slp-vectorize -fcf-protection=full -fno-jump-tables)
halo_in_process(halo_harness arena/harness.cpp ${PROJECT_BINARY_DIR}/lib/halo/harness.bc -emit-llvm)
install(FILES ${PROJECT_BINARY_DIR}/lib/halo/runtime.o DESTINATION lib/halo)
install(FILES ${PROJECT_BINARY_DIR}/lib/halo/harness.bc DESTINATION lib/halo COMPONENT daemon)
