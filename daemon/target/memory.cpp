#include "target/memory.hpp"

#include "base/threads.hpp"
#include "target/pinned_write.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>

namespace halo {
namespace {

void check_whole(ssize_t done, std::size_t size) {
    if (done != static_cast<ssize_t>(size))
        throw OutOfReach();
}

/// The kernel's copies are plain loads and stores of this CPU, which another may see in any order.
void keep_order() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

} // namespace

ModuleMemory::ModuleMemory(pid_t pid, pid_t thread, std::optional<std::uint64_t> mailbox)
    : pid_(pid), file_(Descriptor::open(fmt::format("/proc/{}/mem", thread), O_RDWR)) {
    if (mailbox) {
        load_address_ = *mailbox + offsetof(abi::Mailbox, load);
        load_ = read<abi::Load>(*load_address_);
    }
}

ModuleMemory ModuleMemory::in_child(pid_t child) const {
    ModuleMemory memory(child, child);
    memory.load_address_ = load_address_;
    memory.load_ = load_;
    return memory;
}

bool ModuleMemory::is_loaded() const try {
    return !load_address_ || (load_ == abi::Load::at(load_.time) && read<abi::Load>(*load_address_) == load_);
} catch (const OutOfReach&) {
    return false;
}

std::string ModuleMemory::read(std::uint64_t address, std::size_t size) const {
    std::string bytes(size, '\0');
    read_into(address, bytes.data(), size);
    return bytes;
}

void ModuleMemory::read_into(std::uint64_t address, void* bytes, std::size_t size) const {
    keep_order();
    check_whole(pread(file_.get(), bytes, size, static_cast<off_t>(address)), size);
}

void ModuleMemory::write_bytes(std::uint64_t address, std::string_view bytes) const {
    keep_order();
    if (!load_address_)
        return check_whole(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)),
                           bytes.size());
    // A load that is there both before and after the pages were pinned was there in between.
    const auto through = [&](pid_t thread) {
        return is_loaded() && pinned_write(thread, address, bytes,
                                           [&] { return tgkill(pid_, thread, 0) == 0 && is_loaded(); });
    };
    // The leader may have ended before the other threads.
    if (!through(pid_) && std::ranges::none_of(threads_of(pid_), through))
        throw OutOfReach();
}

} // namespace halo
