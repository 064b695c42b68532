set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME compiler)

pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

add_library(halo_llvm INTERFACE)
target_include_directories(halo_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(halo_llvm INTERFACE LLVM)

# The drivers link only LLVM's support libraries, statically, so that they start at once.
# Debian names Z3 by a path that ignores any sysroot, and they do not need it.
get_target_property(needed LLVMSupport INTERFACE_LINK_LIBRARIES)
list(FILTER needed EXCLUDE REGEX libz3)
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needed}")
function(halo_driver target name compiler)
  add_executable(${target} driver/main.cpp)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME ${name})
  target_include_directories(${target} SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE HALO_COMPILER="${compiler}" HALO_NATIVE_TARGET="${HALO_PROCESSOR}-linux-gnu")
  target_link_libraries(${target} PRIVATE LLVMTargetParser -Wl,--gc-sections,--as-needed)
  add_dependencies(${target} halo_plugin halo_runtime)
  halo_install(${target} bin)
endfunction()
halo_driver(halo_cc halo-cc ${HALO_CLANG})
halo_driver(halo_cxx halo-c++ ${HALO_CLANGXX})
foreach(file compile.cfg split-bfd.cfg split-bfd.ld split-lld.cfg split-lld.ld)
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
  plugin/remainders.cpp plugin/room.cpp plugin/split_sums.cpp processor/aarch64/target.cpp processor/x86_64/target.cpp)
target_precompile_headers(halo_plugin PRIVATE
  <llvm/Analysis/LoopInfo.h> <llvm/IR/IRBuilder.h> <llvm/IR/IntrinsicInst.h> <llvm/IR/Module.h> <llvm/IR/PassManager.h>)
set_target_properties(halo_plugin PROPERTIES PREFIX "" OUTPUT_NAME plugin CXX_VISIBILITY_PRESET hidden)
target_link_libraries(halo_plugin PRIVATE halo_llvm PkgConfig::zstd)
halo_install(halo_plugin lib/halo)

# Code that runs inside programs has flags of its own, whatever the rest is built with. It is built for each processor.
function(halo_in_process processor source output)
  cmake_path(GET source STEM name)
  add_custom_command(OUTPUT ${output}
    COMMAND ${HALO_CLANGXX} --target=${processor}-linux-gnu -std=c++20 -O2 -Wall -Wextra -Werror
            -Wno-missing-designated-field-initializers -fPIC -fvisibility=hidden -fno-builtin -fno-exceptions
            -fno-stack-protector -fno-ident ${${processor}_flags} ${ARGN} -I${PROJECT_SOURCE_DIR}
            -MD -MF ${name}-${processor}.d -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${output}
    DEPENDS ${source}
    DEPFILE ${name}-${processor}.d)
endfunction()
# A program may keep its shadow call stack in x18, and may not link libgcc's atomics.
set(aarch64_flags -ffixed-x18 -mno-outline-atomics)
set(aarch64_protection -mbranch-protection=standard)
set(x86_64_protection -fcf-protection=full)
foreach(processor aarch64 x86_64)
  set(folder lib/halo/${processor})
  foreach(file link.cfg runtime.ld)
    configure_file(driver/${file} ${PROJECT_BINARY_DIR}/${folder}/${file} COPYONLY)
  endforeach()
  halo_in_process(${processor} runtime/runtime.cpp ${PROJECT_BINARY_DIR}/${folder}/runtime.o
    -mno-implicit-float -fno-vectorize -fno-slp-vectorize -fno-jump-tables ${${processor}_protection})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/${folder} DESTINATION lib/halo)
  list(APPEND runtimes ${PROJECT_BINARY_DIR}/${folder}/runtime.o)
  halo_in_process(${processor} arena/harness.cpp harness-${processor}.bc -emit-llvm)
  list(APPEND harnesses harness-${processor}.bc)
endforeach()
add_custom_target(halo_runtime ALL DEPENDS ${runtimes})

# One file holds the harnesses of all processors.
find_program(HALO_LLVM_CAT llvm-cat-22 REQUIRED)
set(harness ${PROJECT_BINARY_DIR}/lib/halo/harness.bc)
add_custom_command(OUTPUT ${harness} COMMAND ${HALO_LLVM_CAT} -o ${harness} ${harnesses} DEPENDS ${harnesses})
add_custom_target(halo_harness ALL DEPENDS ${harness})
install(FILES ${harness} DESTINATION lib/halo COMPONENT daemon)
