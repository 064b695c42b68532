// The runtime's attach, against a kernel and a bus whose every answer the input chooses. It must map only
// what holds the token, leave nothing open, and succeed only if all is mapped.

#include "shim/abi/runtime.hpp"
#include "shim/processor/native.hpp"
#include "tests/fuzz/fuzz.hpp"

#include <fuzzer/FuzzedDataProvider.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <ctime>
#include <set>

namespace halo {
namespace {

constexpr std::string_view token = "0123456789abcdef0123456789abcdef";
constexpr long own_pid = 7;

struct Kernel {
    FuzzedDataProvider input;
    std::set<long> open;
    std::set<long> with_token;
    long next_descriptor = 3;
    long now_ns = 0;
    int mapped = 0;

    long or_failure(long result) { return input.ConsumeIntegral<std::uint8_t>() > 240 ? -EIO : result; }
    long new_descriptor() { return *open.insert(next_descriptor++).first; }

    long receive(msghdr& message) {
        const long size = input.ConsumeIntegralInRange<long>(-1, message.msg_iov->iov_len);
        if (size <= 0)
            return size;
        std::memset(message.msg_iov->iov_base, input.ConsumeIntegral<char>(), size);
        // The kernel drops the descriptors that find no room.
        const std::size_t count = input.ConsumeIntegralInRange<std::size_t>(
            0, (message.msg_controllen - sizeof(cmsghdr)) / sizeof(int));
        const int type = input.ConsumeBool() ? SCM_CREDENTIALS : SCM_RIGHTS;
        message.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0;
        if (cmsghdr* const header = CMSG_FIRSTHDR(&message)) {
            *header = {
                .cmsg_len = CMSG_LEN(count * sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = type};
            for (std::size_t i = 0; i < count; ++i)
                reinterpret_cast<int*>(CMSG_DATA(header))[i] = type == SCM_RIGHTS ? new_descriptor() : 1;
        }
        return size;
    }

    long read(long fd, char* buffer, std::size_t size) {
        require(open.contains(fd));
        std::string content(token);
        content[input.ConsumeIntegralInRange<std::size_t>(0, token.size() - 1)] ^= input.ConsumeBool();
        content.resize(content.size() - input.ConsumeBool());
        if (content == token)
            with_token.insert(fd);
        return content.copy(buffer, size);
    }

    long call(long number, long a, long b, long c, long d, long e) {
        switch (number) {
        case SYS_getpid:
            return or_failure(own_pid);
        case SYS_clock_gettime:
            *reinterpret_cast<timespec*>(b) = {.tv_nsec = now_ns += 100'000};
            require(now_ns < 20'000'000);
            return 0;
        case SYS_socket:
            return or_failure(0) < 0 ? -EMFILE : new_descriptor();
        case SYS_close:
            require(open.erase(a) == 1);
            return 0;
        case SYS_recvmsg:
            return receive(*reinterpret_cast<msghdr*>(b));
        case SYS_pread64:
            return read(a, reinterpret_cast<char*>(b), c);
        case SYS_mmap:
            require((d & MAP_ANONYMOUS) != 0 || with_token.contains(e));
            if (or_failure(0) < 0)
                return -ENOMEM;
            ++mapped;
            return a;
        default:
            return or_failure(1);
        }
    }
};

Kernel* kernel = nullptr;

} // namespace

template <typename A = long, typename B = long, typename C = long>
long played_call(long number, A a = 0, B b = 0, C c = 0, long d = 0, long e = 0, long = 0) {
    return kernel->call(number, (long)a, (long)b, (long)c, d, e);
}

} // namespace halo

#define system_call played_call
#define poll_one(descriptor, nanoseconds) played_call(polling.number, descriptor)
#include "shim/runtime/attacher.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    Kernel played{.input = {data, size}};
    kernel = &played;
    abi::Request request{.pid = own_pid, .arena = {1 << 30, 1 << 20}};
    token.copy(request.token, abi::token_size);
    Attacher attacher{};
    attacher.prepare(request, abi::patience_ns);
    require(attacher.attach() < 0 || played.mapped == 4);
    require(played.open.empty());
    return 0;
}
