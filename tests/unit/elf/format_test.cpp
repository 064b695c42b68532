#include "base/error.hpp"
#include "elf/container.hpp"
#include "elf/records.hpp"
#include "shim/abi/runtime.hpp"

#include <gmock/gmock.h>
#include <zstd.h>

#include <random>

namespace halo {
namespace {

using namespace std::string_literals;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::uint64_t address = 0x1000;
constexpr unsigned llvm = 22;

template <typename Layout>
std::string bytes_of(const Layout& layout) {
    return {reinterpret_cast<const char*>(&layout), sizeof layout};
}

std::string frame(const std::string& content) {
    const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string bytes(ZSTD_compressBound(content.size()), '\0');
    bytes.resize(ZSTD_compress2(context.get(), bytes.data(), bytes.size(), content.data(), content.size()));
    return bytes;
}

std::string container(const std::string& names = "main\0\0work\0"s,
                      std::uint16_t version = abi::container_version) {
    const std::string first = frame(names);
    const std::string second = frame("bitcode");
    return bytes_of(abi::Container{abi::container_magic, version, llvm,
                                   static_cast<std::uint32_t>(first.size()),
                                   static_cast<std::uint32_t>(second.size())}) +
           first + second;
}

ByteSource file_of(std::string bytes) {
    return [bytes = std::move(bytes)](std::uint64_t start, std::uint64_t size) {
        if (start - address + size > bytes.size())
            throw Error("out of range");
        return bytes.substr(start - address, size);
    };
}

/// A gated function with one reference, and then a function that lies before it.
std::string records() {
    return bytes_of(abi::Record{.version = abi::record_version,
                                .check_size = 16,
                                .size = 36,
                                .name = 2,
                                .container = 64,
                                .entry = -16,
                                .gate = 900}) +
           bytes_of(abi::Reference{5 << 2 | 2, -100}) +
           bytes_of(abi::Record{.version = abi::record_version, .size = 28, .container = 28, .entry = -136});
}

/// Calls `read` with many damaged copies, and returns how many it refused.
int refusals(const std::string& whole, const std::function<void(const std::string&)>& read) {
    std::mt19937 random(1);
    int refused = 0;
    for (int round = 0; round < 5000; ++round) {
        std::string bytes = whole;
        for (unsigned changes = 1 + random() % 3; changes != 0; --changes)
            bytes[random() % bytes.size()] = static_cast<char>(random());
        if (random() % 4 == 0)
            bytes.resize(random() % bytes.size());
        try {
            read(bytes);
        } catch (const Error&) {
            ++refused;
        }
    }
    return refused;
}

TEST(Container, HoldsNamesAndBitcode) {
    EXPECT_THAT(read_names(file_of(container()), address), ElementsAre("main", "", "work"));
    EXPECT_EQ(read_bitcode(file_of(container()), address, llvm), "bitcode");
}

TEST(Container, FromANewerReleaseIsRefusedAsSuch) {
    EXPECT_THAT([] { read_names(file_of(container("", abi::container_version + 1)), address); },
                ThrowsMessage<Error>(HasSubstr("newer")));
    EXPECT_THAT([] { read_bitcode(file_of(container()), address, llvm - 1); },
                ThrowsMessage<Error>(HasSubstr("newer")));
}

TEST(Container, CannotExpandWithoutLimit) {
    for (const std::string& names : {std::string(max_names_size + 1, 'a'), std::string(2 << 20, '\0')})
        EXPECT_THAT([&] { read_names(file_of(container(names)), address); },
                    ThrowsMessage<Error>(HasSubstr("split that file")));
}

TEST(Container, DamageNeverYieldsOtherContent) {
    EXPECT_GT(refusals(container(),
                       [](const std::string& bytes) {
                           EXPECT_THAT(read_names(file_of(bytes), address), ElementsAre("main", "", "work"));
                           EXPECT_EQ(read_bitcode(file_of(bytes), address, llvm), "bitcode");
                       }),
              4500);
}

TEST(Records, AreResolvedAndSorted) {
    const std::vector<FunctionRecord> all = read_records(records(), address);
    ASSERT_EQ(all.size(), 2);
    EXPECT_EQ(all[0].body(), address - 100);
    EXPECT_EQ(all[0].container, all[1].container);
    EXPECT_EQ(all[1].gate, address + 900);
    EXPECT_EQ(all[1].body(), address);
    EXPECT_EQ(find_record(all, address - 16), &all[1]);
    EXPECT_EQ(find_record(all, address - 17), nullptr);
    EXPECT_THAT(read_references(records(), address, all[0]), testing::IsEmpty());
    EXPECT_THAT(read_references(records(), address, all[1]),
                ElementsAre(testing::FieldsAre(5, abi::ReferenceKind::Call, address - 100)));
}

TEST(Records, DamageIsAnErrorOrAClaim) {
    EXPECT_GT(refusals(records(),
                       [](const std::string& bytes) {
                           for (const FunctionRecord& record : read_records(bytes, address))
                               read_references(bytes, address, record);
                       }),
              0);
}

TEST(Runtime, OffsetsCountFromTheirOwnFields) {
    const std::string whole = bytes_of(abi::Runtime{abi::runtime_version, {100, 150}, 200, -300, {400}});
    const RuntimeRecord runtime = read_runtime(whole, address, x86_64_format());
    EXPECT_EQ(runtime.room_start, address + 104);
    EXPECT_EQ(runtime.room_end, address + 158);
    EXPECT_EQ(runtime.mailbox, address + 212);
    EXPECT_EQ(runtime.witness, address - 284);
    EXPECT_EQ(runtime.helper_slots.at("memcpy"), address + 420);
    EXPECT_GT(
        refusals(whole, [](const std::string& bytes) { read_runtime(bytes, address, x86_64_format()); }), 0);
}

} // namespace
} // namespace halo
