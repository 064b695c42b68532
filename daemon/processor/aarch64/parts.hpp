#pragma once

#include "processor/backend.hpp"

/// The parts of the Backend that have files of their own.
namespace halo::worker::aarch64 {

void add_machine_passes(llvm::TargetPassConfig& passes);
const DoorCode& door_code();
const Relocations& relocations();

} // namespace halo::worker::aarch64
