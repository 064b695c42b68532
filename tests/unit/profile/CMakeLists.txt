pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

# The same stripped program twice: position-independent from GNU ld, and at a fixed address from lld.
foreach(subject profile_subject profile_fixed_subject)
  add_executable(${subject} subject.c)
  target_compile_options(${subject} PRIVATE -O2 -fomit-frame-pointer)
  target_link_options(${subject} PRIVATE -s -rdynamic)
endforeach()
target_link_options(profile_fixed_subject PRIVATE -no-pie -fuse-ld=lld)

halo_test(profile
  SOURCES absences_test.cpp choice_test.cpp event_counters_test.cpp image_test.cpp sampler_test.cpp seccomp_test.cpp
  LIBRARIES halo_profile PkgConfig::libseccomp)
target_compile_definitions(profile_test PRIVATE
  SUBJECT="$<TARGET_FILE:profile_subject>" FIXED_SUBJECT="$<TARGET_FILE:profile_fixed_subject>")
add_dependencies(profile_test profile_subject profile_fixed_subject)
