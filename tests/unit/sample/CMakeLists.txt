# The same stripped program twice: position-independent from GNU ld, and at a fixed address from lld.
foreach(subject sample_subject sample_fixed_subject)
  add_executable(${subject} subject.c)
  target_compile_options(${subject} PRIVATE -O2 -fomit-frame-pointer)
  target_link_options(${subject} PRIVATE -s -rdynamic)
endforeach()
target_link_options(sample_fixed_subject PRIVATE -no-pie -fuse-ld=lld)

halo_test(sample SOURCES frequency_test.cpp image_test.cpp last_registers_test.cpp sampler_test.cpp LIBRARIES halo_sample)
target_compile_definitions(sample_test PRIVATE
  SUBJECT="$<TARGET_FILE:sample_subject>" FIXED_SUBJECT="$<TARGET_FILE:sample_fixed_subject>")
add_dependencies(sample_test sample_subject sample_fixed_subject)
