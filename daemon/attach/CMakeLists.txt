add_library(halo_attach STATIC
  attach_socket.cpp family.cpp instance.cpp invitation.cpp invitations.cpp knocks.cpp linkage.cpp locking.cpp
  outpost.cpp placed_code.cpp reach.cpp renewal.cpp roll_call.cpp seccomp.cpp seccomp_filter.cpp
  system_calls.cpp thread_permit.cpp vacancy.cpp)
target_link_libraries(halo_attach PUBLIC halo_admit PRIVATE halo_bpf)
