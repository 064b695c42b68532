#include "base/descriptor.hpp"

#include "base/error.hpp"

#include <linux/openat2.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <sys/stat.h>

namespace halo {
namespace {

/// Opening a device can act on it, so the place is looked at before it is opened for real.
Descriptor reopen_regular(const Descriptor& place, const std::filesystem::path& path) {
    struct stat status{};
    check(fstat(place.get(), &status), "examine " + path.string());
    if (!S_ISREG(status.st_mode))
        throw Error("{} is not a regular file", path.string());
    // Without O_NONBLOCK, the file's owner could hold the open up with a lease.
    return Descriptor::open(fmt::format("/proc/self/fd/{}", place.get()), O_RDONLY | O_NONBLOCK);
}

} // namespace

Descriptor::~Descriptor() {
    if (fd_ >= 0)
        close(fd_);
}

Descriptor Descriptor::open(const std::filesystem::path& path, int flags) {
    const std::string action = "open " + path.string();
    return Descriptor(check(::open(path.c_str(), flags | O_CLOEXEC, 0600), action));
}

Descriptor Descriptor::open_regular(const std::filesystem::path& path) {
    return reopen_regular(open(path, O_PATH), path);
}

Descriptor Descriptor::open_regular(const std::filesystem::path& root, const std::filesystem::path& path) {
    const std::string action = "open " + path.string();
    const Descriptor top = open(root, O_PATH | O_DIRECTORY);
    const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    const long place = check(syscall(SYS_openat2, top.get(), path.c_str(), &how, sizeof how), action);
    return reopen_regular(Descriptor(static_cast<int>(place)), path);
}

Descriptor Descriptor::in_memory(const char* name, std::string_view content) {
    Descriptor file(check(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), "create a file in memory"));
    file.write_all(content);
    check(lseek(file.get(), 0, SEEK_SET), "rewind a file in memory");
    return file;
}

std::uint64_t Descriptor::size() const {
    struct stat status{};
    check(fstat(fd_, &status), "examine a file");
    return status.st_size;
}

std::string Descriptor::read_all(std::size_t limit) const {
    std::string content;
    std::array<char, 16384> buffer;
    while (const ssize_t size = check(TEMP_FAILURE_RETRY(read(fd_, buffer.data(), buffer.size())), "read")) {
        content.append(buffer.data(), size);
        if (content.size() > limit)
            throw Error("larger than the limit of {} bytes", limit);
    }
    return content;
}

void Descriptor::write_all(std::string_view bytes) const {
    while (!bytes.empty())
        bytes.remove_prefix(check(TEMP_FAILURE_RETRY(write(fd_, bytes.data(), bytes.size())), "write"));
}

std::string read_file(const std::filesystem::path& path, std::size_t limit) {
    return Descriptor::open(path).read_all(limit);
}

void replace_file(const std::filesystem::path& path, std::string_view text) {
    const std::string action = "write " + path.string();
    std::string temporary = path.string() + ".XXXXXX";
    const Descriptor file(check(mkostemp(temporary.data(), O_CLOEXEC), action));
    try {
        const mode_t mask = umask(0);
        umask(mask);
        check(fchmod(file.get(), 0666 & ~mask), action);
        file.write_all(text);
        check(fdatasync(file.get()), action);
        check(rename(temporary.c_str(), path.c_str()), action);
    } catch (const Error&) {
        unlink(temporary.c_str());
        throw;
    }
}

void raise_descriptor_limit() {
    rlimit limit;
    check(getrlimit(RLIMIT_NOFILE, &limit), "read the descriptor limit");
    limit.rlim_cur = limit.rlim_max;
    check(setrlimit(RLIMIT_NOFILE, &limit), "raise the descriptor limit");
}

} // namespace halo
