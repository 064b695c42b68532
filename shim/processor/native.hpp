#pragma once

/// What code inside a process needs of the processor that it is compiled for. Each of these headers defines:
///
///   largest_page_size    that a kernel may have
///   guarded_code         the protection of pages on which indirect branches need a landing pad
///   system_call()        which leaves errno alone: a failure is a negative result
///   polling, poll_one()  the system call that waits for a descriptor, and its use
///   clone_into()         starts a thread in a function that never returns
///   copy()               memcpy with no library and no vector register
///   spin_once()          one turn of a busy wait
///   ticks()              a steady counter, read after all earlier instructions
///   ticks_of_slow_call() some 20 microseconds
#ifdef __aarch64__
#include "shim/processor/aarch64/native.hpp"
#else
#include "shim/processor/x86_64/native.hpp"
#endif
