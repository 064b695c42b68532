#include "attach/attach_socket.hpp"

#include "base/error.hpp"
#include "shim/runtime/request.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

namespace halo {
namespace {

class AttachSocketTest : public testing::Test {
public:
    [[nodiscard]] Regions attach(std::string_view given) const {
        if (given != token)
            throw Error("a wrong token");
        return {Descriptor::in_memory("arena"), Descriptor::in_memory("ring")};
    }

    void TearDown() override { std::filesystem::remove(path); }

    [[nodiscard]] Descriptor call(std::string_view words = {}) const {
        sockaddr_un address{.sun_family = AF_UNIX};
        path.copy(address.sun_path, path.size());
        Descriptor caller(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0));
        check(connect(caller.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
        caller.write_all(words);
        return caller;
    }

    static std::string request(const std::string& token) {
        constexpr BusRequest start;
        return std::string(start.bytes, start.size) + token + '\0';
    }

    /// What halod has done with a caller.
    static std::string fate(const Descriptor& caller) {
        std::array<char, 1> byte{};
        iovec data{byte.data(), 1};
        msghdr message{.msg_iov = &data, .msg_iovlen = 1};
        if (recvmsg(caller.get(), &message, 0) < 0 && errno == EAGAIN)
            return "waiting";
        return message.msg_flags & MSG_CTRUNC ? "sent descriptors" : "closed";
    }

    const std::string token = std::string(abi::token_size, '7');
    const std::string path = fmt::format("/tmp/halo-attach.{}", getpid());
    AttachSocket::Admit admit = std::bind_front(&AttachSocketTest::attach, this);
    AttachSocket server{admit, path};
    const Time now{1h};
};

TEST_F(AttachSocketTest, OnlyTheTokenAdmits) {
    for (const std::string& words :
         {request(std::string(abi::token_size, '8')), std::string("x"), token, std::string(4096, '\xff')}) {
        const Descriptor caller = call(words);
        server.step(now);
        EXPECT_EQ(fate(caller), "closed");
        EXPECT_FALSE(server.has_acted());
    }
    const Descriptor caller = call(request(token));
    server.step(now);
    EXPECT_EQ(fate(caller), "sent descriptors");
    EXPECT_TRUE(server.has_acted());
}

TEST_F(AttachSocketTest, SilentCallersGiveWayToNewerOnes) {
    std::vector<Descriptor> callers;
    while (callers.size() <= AttachSocket::most_silent_callers)
        callers.push_back(call());
    server.step(now);
    EXPECT_EQ(fate(callers.front()), "closed");
    EXPECT_EQ(fate(callers.back()), "waiting");
    callers.back().write_all(request(token));
    server.step(now);
    EXPECT_EQ(fate(callers.back()), "sent descriptors");
}

TEST_F(AttachSocketTest, RestsInAFloodAndThenGoesOn) {
    unsigned calls = 0;
    while (server.step(now) == Time::max()) {
        ASSERT_LE(++calls, 2 * AttachSocket::callers_per_second);
        std::ignore = call("noise");
    }
    const Descriptor caller = call(request(token));
    const Time due = server.step(now);
    EXPECT_EQ(fate(caller), "waiting");
    EXPECT_EQ(server.wanted().front().fd, -1);
    server.step(due);
    EXPECT_EQ(fate(caller), "sent descriptors");
}

TEST_F(AttachSocketTest, ReplacesAnOldSocketButNoOtherFile) {
    EXPECT_NO_THROW(AttachSocket(admit, path));
    std::filesystem::remove(path);
    Descriptor::open(path, O_WRONLY | O_CREAT);
    EXPECT_THROW(AttachSocket(admit, path), Error);
}

} // namespace
} // namespace halo
