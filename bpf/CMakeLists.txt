find_program(HALO_BPFTOOL bpftool HINTS /usr/sbin REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET libbpf>=1.1)

# Each program becomes "bpf/NAME.skel.h", which embeds it and declares struct NAME_bpf.
set(generated ${CMAKE_CURRENT_BINARY_DIR}/include)
file(MAKE_DIRECTORY ${generated}/bpf)
foreach(name absences registers sampler seccomp witness)
  set(skeleton ${generated}/bpf/${name}.skel.h)
  add_custom_command(OUTPUT ${skeleton}
    COMMAND ${HALO_CLANG} --target=bpf -mcpu=v3 -O2 -g -ffreestanding -Wall -Wextra -Werror
      -ffile-prefix-map=${PROJECT_SOURCE_DIR}/= -I${PROJECT_SOURCE_DIR}
      -idirafter ${CMAKE_SYSROOT}/usr/include/${CMAKE_LIBRARY_ARCHITECTURE}
      -c ${CMAKE_CURRENT_SOURCE_DIR}/${name}.bpf.c -o ${name}.debug.o
    # Linking keeps the BTF and drops the DWARF.
    COMMAND ${HALO_BPFTOOL} gen object ${name}.bpf.o ${name}.debug.o
    COMMAND ${HALO_BPFTOOL} gen skeleton ${name}.bpf.o name ${name}_bpf > ${skeleton}
    DEPENDS ${name}.bpf.c absences.h events.h kernel.h processor.h tasks.h witness.h ../shim/abi/lane.h ../shim/abi/machine.h
    BYPRODUCTS ${name}.debug.o ${name}.bpf.o
    VERBATIM)
  list(APPEND skeletons ${skeleton})
endforeach()

add_library(halo_bpf INTERFACE ${skeletons})
target_include_directories(halo_bpf SYSTEM INTERFACE ${generated})
target_link_libraries(halo_bpf INTERFACE PkgConfig::libbpf)
