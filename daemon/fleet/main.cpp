// halo-fleet, the relay: the only part of Halo that links libpq or uses the network. Its standard input is a
// socket, on which it answers halod's requests until halod hangs up.

#include "base/error.hpp"
#include "base/log.hpp"
#include "fleet/database.hpp"
#include "fleet/messages.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

using namespace halo;
using namespace halo::fleet;

namespace {

/// libpq keeps whatever a server sends.
constexpr rlim_t memory_limit = rlim_t{64} << 20;

/// This is the only time limit, and it also holds inside libpq and the resolver.
void end_with_halod() {
    pollfd line{.fd = STDIN_FILENO};
    TEMP_FAILURE_RETRY(poll(&line, 1, -1));
    _exit(EXIT_SUCCESS);
}

std::string serve(std::string_view packet, std::optional<Database>& database) {
    const auto at = [&](const std::string& url) -> Database& {
        return database ? *database : database.emplace(url);
    };
    if (!is_packed(packet)) {
        const Request request = decode_request(packet);
        return encode(at(request.url).serve(request));
    }
    const Words words = unpack(packet);
    const auto errand = static_cast<Errand>(words.at(1).at(0));
    return pack(at(words.at(0)).run(errand, {words.begin() + 2, words.end()}));
}

std::string answer(std::string_view packet, std::optional<Database>& database) try {
    return serve(packet, database);
} catch (const Error& error) {
    database.reset();
    return encode(Reply{.trouble = error.what()});
} catch (const std::exception&) {
    database.reset();
    return encode(Reply{.trouble = "the server gave an answer that makes no sense"});
}

} // namespace

int main() try {
    if (geteuid() == 0)
        throw Error("never runs as root; halod starts it, see halo-fleet(7)");
    // Some kernels name a process that was started from a descriptor after its number.
    prctl(PR_SET_NAME, halo::fleet::relay_name);
    check(prctl(PR_SET_DUMPABLE, 0), "keep the password out of core dumps");
    std::thread(end_with_halod).detach();
    constexpr rlimit limit{memory_limit, memory_limit};
    check(setrlimit(RLIMIT_DATA, &limit), "limit memory");

    std::optional<Database> database;
    std::string buffer(packet_limit, '\0');
    while (const std::size_t size =
               check(recv(STDIN_FILENO, buffer.data(), buffer.size(), 0), "hear halod")) {
        const std::string reply = answer({buffer.data(), size}, database);
        check(send(STDIN_FILENO, reply.data(), reply.size(), MSG_NOSIGNAL), "answer halod");
    }
    _exit(EXIT_SUCCESS);
} catch (const std::exception& error) {
    log::error("{}", error.what());
    return EXIT_FAILURE;
}
