#pragma once

#include "elf/catalog.hpp"
#include "sample/unwinder.hpp"
#include "target/memory.hpp"

namespace halo {

/// Whether the process had the catalog's content at this bias, at the image's last refresh.
bool has_mapped(const ProcessImage& image, std::uint64_t bias, const Catalog& catalog);

/// Opens a module's memory, and makes sure that the process has the catalog's content there. Refreshes
/// `image`.
ModuleMemory reach(pid_t pid, ProcessImage& image, const Module& module, const Catalog& catalog);

/// Closes all gates of a process that has no instances, such as a child that has only inherited its code.
void close_inherited_gates(pid_t pid, ElfCache& files);

} // namespace halo
