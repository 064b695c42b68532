// process_vm_writev() pins the other process's pages, and only then reads the bytes to write. Those lie in a
// page that userfaultfd keeps absent, so the call waits at just that point until the page is filled or taken
// away.

#include "target/pinned_write.hpp"

#include "base/address_range.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "shim/processor/native.hpp"

#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <thread>

namespace halo {
namespace {

constexpr std::string_view preparing = "use userfaultfd, which a safe write to a library needs";

class AbsentPage {
public:
    AbsentPage()
        : faults_(check(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK)), preparing)) {
        uffdio_api api{.api = UFFD_API};
        check(ioctl(faults_.get(), UFFDIO_API, &api), preparing);
        page_ = mmap(nullptr, page_size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        uffdio_register watch{.range = range(), .mode = UFFDIO_REGISTER_MODE_MISSING};
        check(ioctl(faults_.get(), UFFDIO_REGISTER, &watch), preparing);
    }
    AbsentPage(const AbsentPage&) = delete;
    ~AbsentPage() { munmap(page_, page_size()); }

    [[nodiscard]] void* address() const { return page_; }
    /// Readable while a thread waits for the page.
    [[nodiscard]] int descriptor() const { return faults_.get(); }

    /// Lets that thread go on with these bytes. False if it still waits.
    [[nodiscard]] bool fill(std::string_view bytes) const {
        alignas(largest_page_size) std::array<char, largest_page_size> content{};
        bytes.copy(content.data(), content.size());
        uffdio_copy copy{
            .dst = range().start, .src = reinterpret_cast<std::uint64_t>(content.data()), .len = page_size()};
        return ioctl(faults_.get(), UFFDIO_COPY, &copy) == 0;
    }

    /// Makes its system call fail.
    void deny() const {
        uffdio_range whole = range();
        mprotect(page_, page_size(), PROT_NONE);
        ioctl(faults_.get(), UFFDIO_WAKE, &whole);
    }

    void make_absent() const {
        check(madvise(page_, page_size(), MADV_DONTNEED), preparing);
        check(mprotect(page_, page_size(), PROT_READ), preparing);
    }

private:
    [[nodiscard]] uffdio_range range() const { return {reinterpret_cast<std::uint64_t>(page_), page_size()}; }

    Descriptor faults_;
    void* page_ = nullptr;
};

} // namespace

bool pinned_write(pid_t thread, std::uint64_t address, std::string_view bytes,
                  const std::function<bool()>& is_right) try {
    static const AbsentPage source;
    source.make_absent();
    const Descriptor done(check(eventfd(0, EFD_CLOEXEC), preparing));
    ssize_t written = 0;
    std::thread writer([&] {
        const iovec from{source.address(), std::min(bytes.size(), page_size())};
        const iovec to{reinterpret_cast<void*>(address), from.iov_len};
        written = process_vm_writev(thread, &from, 1, &to, 1, 0);
        eventfd_write(done.get(), 1);
    });
    std::array<pollfd, 2> events{{{source.descriptor(), POLLIN}, {done.get(), POLLIN}}};
    TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1));
    if (!(events[0].revents & POLLIN) || !is_right() || !source.fill(bytes))
        source.deny();
    writer.join();
    return written == std::ssize(bytes);
} catch (const std::system_error& error) {
    throw Error("cannot start a thread: {}", error.what());
}

} // namespace halo
