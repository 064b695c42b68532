#include "target/memory.hpp"

#include "base/threads.hpp"
#include "target/pinned_write.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <utility>

namespace halo {
namespace {

/// The kernel's copies are plain loads and stores of this CPU, which another may see in any order.
void keep_order() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

} // namespace

ModuleMemory::ModuleMemory(pid_t pid, pid_t thread, std::optional<std::uint64_t> mailbox)
    : pid_(pid), file_(Descriptor::open(fmt::format("/proc/{}/mem", thread), O_RDWR)) {
    if (mailbox) {
        const std::uint64_t address = *mailbox + offsetof(abi::Mailbox, load);
        load_ = read<abi::Load>(address);
        load_address_ = address;
    }
}

ModuleMemory ModuleMemory::in_child(pid_t child) const {
    ModuleMemory memory(child, child);
    memory.load_address_ = load_address_;
    memory.load_ = load_;
    return memory;
}

bool ModuleMemory::is_loaded() const {
    abi::Load load{};
    return !load_address_ ||
           (load_ == abi::Load::at(load_.time) && copy(*load_address_, &load, sizeof load) && load == load_);
}

std::string ModuleMemory::read(std::uint64_t address, std::size_t size) const {
    std::string bytes(size, '\0');
    read_into(address, bytes.data(), size);
    return bytes;
}

bool ModuleMemory::copy(std::uint64_t address, void* bytes, std::size_t size) const {
    keep_order();
    return std::cmp_equal(pread(file_.get(), bytes, size, static_cast<off_t>(address)), size);
}

void ModuleMemory::read_into(std::uint64_t address, void* bytes, std::size_t size) const {
    // A load that is still there afterwards has been there all along.
    if (!copy(address, bytes, size) || !is_loaded())
        throw OutOfReach();
}

void ModuleMemory::write_bytes(std::uint64_t address, std::string_view bytes) const {
    keep_order();
    if (!load_address_) {
        if (std::cmp_not_equal(pwrite(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address)),
                               bytes.size()))
            throw OutOfReach();
        return;
    }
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
