#pragma once

/// The runtime's assembly. Each of these headers defines macros for the assembler:
///
///   halo_divert GUARDED        where an open gate jumps to. The arguments of the gated function are live,
///   and
///                              __halo_wake() touches none of those in vector registers.
///   halo_hooks                 the code at abi::Runtime's `debugger_hook`, and __halo_witness
///   halo_helper NAME           an element of its `helper_slots`
///   halo_trap                  an instruction that is never run
///   halo_rest                  whatever else the processor needs, after the abi::Runtime
#ifdef __aarch64__
#include "shim/processor/aarch64/entries.hpp"
#else
#include "shim/processor/x86_64/entries.hpp"
#endif
