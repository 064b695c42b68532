#include "target/memory.hpp"

#include <unistd.h>

namespace halo {
namespace {

void check_whole(ssize_t done, std::size_t size) {
    if (done != static_cast<ssize_t>(size))
        throw OutOfReach();
}

} // namespace

ProcessMemory::ProcessMemory(pid_t thread)
    : file_(Descriptor::open(fmt::format("/proc/{}/mem", thread), O_RDWR)) {}

std::string ProcessMemory::read(std::uint64_t address, std::size_t size) const {
    std::string bytes(size, '\0');
    read_into(address, bytes.data(), size);
    return bytes;
}

void ProcessMemory::read_into(std::uint64_t address, void* bytes, std::size_t size) const {
    check_whole(pread(file_.get(), bytes, size, static_cast<off_t>(address)), size);
}

void ProcessMemory::write_from(std::uint64_t address, const void* bytes, std::size_t size) const {
    check_whole(pwrite(file_.get(), bytes, size, static_cast<off_t>(address)), size);
}

} // namespace halo
