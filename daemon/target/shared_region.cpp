#include "target/shared_region.hpp"

#include "base/error.hpp"

#include <boost/interprocess/mapped_region.hpp>

namespace halo {
namespace {

namespace ipc = boost::interprocess;

struct Mappable {
    int fd;

    [[nodiscard]] ipc::mapping_handle_t get_mapping_handle() const { return {fd, false}; }
};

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

void SharedRegion::unload() const {
    madvise(data(), mapping_->get_size(), MADV_DONTNEED);
}

} // namespace halo
