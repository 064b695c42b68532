#include "build/order.hpp"

#include "base/digest.hpp"
#include "base/error.hpp"

#include <gmock/gmock.h>

#include <functional>
#include <random>

namespace halo {
namespace {

Order an_order() {
    return {.build = "build",
            .audience = "audience",
            .files = {digest("program")},
            .job = {.kind = JobKind::Optimise,
                    .section = {.root = 16, .profile = {{16}, 4096, "counts", "likeness"}},
                    .processor = Processor{"znver4", "+avx2"}}};
}

std::string id_after(const std::function<void(Order&)>& change) {
    Order order = an_order();
    change(order);
    return order.id();
}

TEST(Orders, ShareAnIdOnlyIfTheSameCodeServesThem) {
    const std::string id = an_order().id();
    EXPECT_EQ(Order::decoded(an_order().encoded()).id(), id);
    EXPECT_EQ(id, id_after([](Order& order) {
                  order.job.section.profile = {{16}, 8192, "other counts", "likeness"};
                  order.job.section.call_seconds = 1;
              }));
    const std::function<void(Order&)> changes[] = {
        [](Order& order) { order.build = "other"; },
        [](Order& order) { order.audience = "other"; },
        [](Order& order) { order.files.push_back(digest("library")); },
        [](Order& order) { order.job.processor->features = "-avx2"; },
        [](Order& order) { order.job.float_mode = FloatMode::Relaxed; },
        [](Order& order) { order.job.configuration = {{"jam", 4}}; },
        [](Order& order) { order.job.section.slots[8] = 16; },
        [](Order& order) { order.job.section.profile.likeness = "other"; }};
    for (const auto& change : changes)
        EXPECT_NE(id_after(change), id);
}

TEST(Orders, NameTheirFilesByDigestsAlone) {
    Order order = an_order();
    order.files = {"../../etc/shadow"};
    EXPECT_THROW(Order::decoded(order.encoded()), Error);
}

TEST(Answers, HoldOnlyForTheirKeyAndTheirOrder) {
    const std::filesystem::path file = testing::TempDir() + std::to_string(getpid()) + ".key";
    const fleet::Signer signer(file);
    EXPECT_EQ(fleet::Signer(file).key(), signer.key());
    std::filesystem::remove(file);
    const fleet::Signer stranger(file);
    std::filesystem::remove(file);

    const Answer answer{{.members = {16}}, 2s};
    const std::string bytes = answer.signed_by(signer, "id");
    EXPECT_EQ(Answer::verified(bytes, signer.key(), "id").result.members, answer.result.members);
    EXPECT_EQ(Answer::verified(bytes, signer.key(), "id").cost, 2s);
    EXPECT_THROW(Answer::verified(bytes, signer.key(), "another id"), Error);
    EXPECT_THROW(Answer::verified(answer.signed_by(stranger, "id"), signer.key(), "id"), Error);
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        std::string changed = bytes;
        changed[at] ^= 1;
        EXPECT_THROW(Answer::verified(changed, signer.key(), "id"), Error);
        EXPECT_THROW(Answer::verified(bytes.substr(0, at), signer.key(), "id"), Error);
    }
}

TEST(Words, OfAnyBytesSurviveARoundTrip) {
    std::mt19937 dice(1);
    for (int round = 0; round < 1000; ++round) {
        fleet::Words words(dice() % 5);
        for (std::string& word : words)
            std::generate_n(std::back_inserter(word), dice() % 12, [&] { return "#:019\0\xff"[dice() % 7]; });
        const std::string packed = fleet::pack(words);
        EXPECT_EQ(fleet::unpack(packed), words);
        if (!words.empty())
            EXPECT_THROW(fleet::unpack(packed.substr(0, packed.size() - 1)), Error);
    }
}

TEST(Seals, OpenOnlyWithTheirSecretAndWithinTheLimit) {
    const std::string text(1000, 'a');
    const std::string sealed = fleet::seal(text, "secret");
    EXPECT_EQ(fleet::unseal(sealed, "secret", text.size()), text);
    EXPECT_EQ(fleet::unseal(sealed, "secret", text.size() - 1), std::nullopt);
    EXPECT_EQ(fleet::unseal(sealed, "guess", text.size()), std::nullopt);
    EXPECT_EQ(fleet::unseal("", "secret", text.size()), std::nullopt);
}

} // namespace
} // namespace halo
