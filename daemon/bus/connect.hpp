#pragma once

#include <sdbus-c++/IConnection.h>

#include <filesystem>

namespace halo::bus {

/// Waits until the bus at `socket` has let it in. Throws sdbus::Error.
std::unique_ptr<sdbus::IConnection> connect_to(const std::filesystem::path& socket);

} // namespace halo::bus
