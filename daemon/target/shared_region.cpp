#include "target/shared_region.hpp"

#include "base/error.hpp"
#include "base/owned.hpp"
#include "shim/abi/machine.h"

#include <boost/interprocess/mapped_region.hpp>

namespace halo {
namespace {

namespace ipc = boost::interprocess;

struct Mappable {
    int fd;

    [[nodiscard]] ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

constexpr std::size_t window_size = 2 * abi::huge_page_size;

void unmap_window(void* window) {
    munmap(window, window_size);
}

} // namespace

SharedRegion::SharedRegion(const char* name, std::size_t size, Peer peer, std::string_view token)
    : file_(Descriptor::in_memory(name, token)) {
    check(ftruncate(file_.get(), static_cast<off_t>(size)), "size shared memory");
    try {
        mapping_ = std::make_unique<ipc::mapped_region>(Mappable{file_.get()}, ipc::read_write, 0, size);
    } catch (const ipc::interprocess_exception& error) {
        throw Error("cannot map shared memory: {}", error.what());
    }
    // A worker must not hold this writable mapping, even between its fork and its exec.
    check(madvise(data(), size, MADV_DONTFORK), "keep shared memory from workers");
    const int seals =
        F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL | (peer == Peer::Reads ? F_SEAL_FUTURE_WRITE : 0);
    check(fcntl(file_.get(), F_ADD_SEALS, seals), "seal shared memory");
}

SharedRegion::~SharedRegion() = default;

std::byte* SharedRegion::data() const {
    return static_cast<std::byte*>(mapping_->get_address());
}

bool SharedRegion::collapse(std::size_t offset, std::size_t size) const {
    constexpr int collapse = 25; // MADV_COLLAPSE, which glibc 2.36 does not name
    // The kernel works only through a mapping that is aligned like the pages.
    const Owned<void, unmap_window> window(
        mmap(nullptr, window_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    auto* aligned = reinterpret_cast<void*>(
        (reinterpret_cast<std::uint64_t>(window.get()) + abi::huge_page_size - 1) & -abi::huge_page_size);
    bool done = window.get() != MAP_FAILED;
    for (std::size_t at = offset; done && at < offset + size; at += abi::huge_page_size) {
        // Where there is no page at all, there is nothing to gather.
        madvise(data() + at, abi::least_page_size, MADV_POPULATE_READ);
        done =
            mremap(data() + at, 0, abi::huge_page_size, MREMAP_MAYMOVE | MREMAP_FIXED, aligned) == aligned &&
            madvise(aligned, abi::huge_page_size, collapse) == 0;
    }
    return done;
}

void SharedRegion::populate(std::size_t size) const {
    check(madvise(data(), size, MADV_POPULATE_WRITE), "fill shared memory");
    unload();
}

void SharedRegion::unload() const {
    madvise(data(), mapping_->get_size(), MADV_DONTNEED);
}

} // namespace halo
