#pragma once

#include "processor/backend.hpp"

/// The parts of the Backend that have files of their own.
namespace halo::worker::x86_64 {

bool is_movable_assembly(const llvm::CallBase& call);
std::optional<ThreadLocalAccess> decode_accessor(llvm::StringRef code, std::uint64_t address);
const DoorCode& door_code();
const Relocations& relocations();

} // namespace halo::worker::x86_64
