#pragma once

// Gets the regions from halod, and maps them. halod checks each system call made here against the process's
// seccomp filters: see daemon/attach/system_calls.cpp.

#include "shim/abi/runtime.hpp"
#include "shim/processor/native.hpp"
#include "shim/runtime/request.hpp"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <ctime>

namespace halo {

/// Holds its buffers, so that it needs little stack. Methods return a negative errno for a failure.
class Attacher {
public:
    /// The request is copied, since halod may write the next at any time.
    void prepare(const abi::Request& request, long patience_ns) {
        copy(&order_, &request, sizeof order_);
        patience_ns_ = patience_ns;
    }

    long attach() {
        if (system_call(SYS_getpid) != order_.pid)
            return -ESRCH;
        const long deadline = now_ns() + patience_ns_;
        const long bus = system_call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (bus < 0)
            return bus;
        long result = send_request(bus);
        if (result >= 0)
            result = await_regions(bus, deadline);
        system_call(SYS_close, bus);
        return result;
    }

private:
    static long now_ns() {
        timespec time;
        system_call(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
        return time.tv_sec * 1'000'000'000 + time.tv_nsec;
    }

    long send_request(long bus) {
        static constexpr BusRequest request;
        address_.sun_family = AF_UNIX;
        copy(address_.sun_path, order_.socket, sizeof address_.sun_path);
        if (const long result = system_call(SYS_connect, bus, &address_, sizeof address_); result < 0)
            return result;
        copy(buffer_, request.bytes, request.size);
        copy(buffer_ + request.size, order_.token, abi::token_size);
        buffer_[request.size + abi::token_size] = 0;
        return system_call(SYS_sendto, bus, buffer_, request.size + abi::token_size + 1, MSG_NOSIGNAL);
    }

    /// Anyone on the bus can send descriptors. Only halod can have put the token into them.
    bool holds_token(int fd) {
        if (system_call(SYS_pread64, fd, buffer_, abi::token_size, 0) != abi::token_size)
            return false;
        for (unsigned i = 0; i < abi::token_size; ++i)
            if (buffer_[i] != order_.token[i])
                return false;
        return true;
    }

    /// A failure halfway leaves memory that nothing uses, and that the next request replaces.
    long map_regions(int arena, int ring) {
        if (!holds_token(arena) || !holds_token(ring))
            return -EBADMSG;
        long result = 0;
        const auto map = [&](const abi::Region& region, int protection, int flags, int fd, long offset = 0) {
            if (result >= 0)
                result = system_call(SYS_mmap, region.address, region.size, protection, flags | MAP_FIXED, fd,
                                     offset);
        };
        map(order_.scratch, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);
        map(order_.ring, PROT_READ | PROT_WRITE, MAP_SHARED, ring);
        map(order_.arena, PROT_READ | PROT_EXEC | (order_.table_protection & guarded_code), MAP_SHARED,
            arena);
        map(order_.table, order_.table_protection, MAP_PRIVATE, arena, static_cast<long>(order_.arena.size));
        const std::uint64_t last_page = order_.scratch.address + order_.scratch.size - largest_page_size;
        return result < 0 ? result : system_call(SYS_madvise, last_page, largest_page_size, MADV_WIPEONFORK);
    }

    /// Discards what the bus says until descriptors arrive, so no byte of a reply is ever parsed.
    long await_regions(long bus, long deadline) {
        const auto* header = reinterpret_cast<const cmsghdr*>(control_);
        const auto* fds = reinterpret_cast<const int*>(header + 1);
        for (long left = deadline - now_ns(); left > 0; left = deadline - now_ns()) {
            pollfd readable{static_cast<int>(bus), POLLIN, 0};
            if (poll_one(&readable, left) <= 0)
                continue;
            data_.iov_base = buffer_;
            data_.iov_len = sizeof buffer_;
            message_.msg_iov = &data_;
            message_.msg_iovlen = 1;
            message_.msg_control = control_;
            message_.msg_controllen = sizeof control_;
            const long size = system_call(SYS_recvmsg, bus, &message_, MSG_CMSG_CLOEXEC);
            if (size <= 0)
                return size < 0 ? size : -ECONNRESET;
            if (message_.msg_controllen == 0 || header->cmsg_type != SCM_RIGHTS)
                continue;
            const unsigned long count = (header->cmsg_len - sizeof(cmsghdr)) / sizeof(int);
            const long result = count == 2 ? map_regions(fds[0], fds[1]) : -EMFILE;
            for (unsigned long i = 0; i < count; ++i)
                system_call(SYS_close, fds[i]);
            return result;
        }
        return -ETIMEDOUT;
    }

    abi::Request order_;
    long patience_ns_;
    sockaddr_un address_;
    iovec data_;
    msghdr message_;
    alignas(cmsghdr) char control_[CMSG_SPACE(2 * sizeof(int))];
    char buffer_[512];
};

} // namespace halo
