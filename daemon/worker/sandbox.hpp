#pragma once

namespace halo::worker {

/// Gives up every system call beyond computing and writing to the descriptors that are already
/// open.
void enter_sandbox();

} // namespace halo::worker
