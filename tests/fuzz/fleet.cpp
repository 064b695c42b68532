// The input as the relay's answer to halod, and as a configuration in a fleet's database.

#include "fleet/errand.hpp"
#include "fleet/messages.hpp"
#include "tests/fuzz/fuzz.hpp"

int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace halo;
    may_refuse([&] {
        const fleet::Reply reply = fleet::decode_reply(text_of(data, size));
        require(reply.advice.place < reply.advice.hosts && reply.advice.hosts <= Advice::most_hosts);
        require(reply.trouble.find_first_of("\n\x1b") == reply.trouble.npos);
        require(fleet::decode_reply(encode(reply)).advice == reply.advice);
    });
    may_refuse([&] {
        const fleet::Words words = fleet::unpack(text_of(data, size));
        require(fleet::unpack(fleet::pack(words)) == words);
    });
    if (const auto configuration = fleet::configuration_from(text_of(data, size)))
        require(fleet::text_of(*configuration) == text_of(data, size));
    return 0;
}
