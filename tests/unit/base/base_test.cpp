#include "base/cpu_quota.hpp"
#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/text.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace halo {
namespace {

TEST(CpuQuota, IsTheLeastOnTheWayToTheRootInEitherKindOfCgroup) {
    const std::filesystem::path mounts = testing::TempDir() + "halo-cgroups-" + std::to_string(getpid());
    for (const auto& [file, text] : {std::pair("a/cpu.max", "250000 100000\n"),
                                     {"a/b/cpu.max", "max 100000\n"},
                                     {"a/b/c/cpu.max", "400000 100000\n"},
                                     {"cpu,cpuacct/cpu.cfs_quota_us", "-1\n"},
                                     {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                                     {"cpu,cpuacct/d/cpu.cfs_quota_us", "75000\n"},
                                     {"cpu,cpuacct/d/cpu.cfs_period_us", "50000\n"}}) {
        std::filesystem::create_directories((mounts / file).parent_path());
        replace_file(mounts / file, text);
    }
    EXPECT_EQ(cpu_quota("0::/a/b/c\n", mounts), 2.5);
    EXPECT_EQ(cpu_quota("5:cpuset:/a\n4:cpu,cpuacct:/d/e\n0::/\n", mounts), 1.5);
    EXPECT_EQ(cpu_quota("4:cpu,cpuacct:/\n0::/other\n", mounts), std::nullopt);
    std::filesystem::remove_all(mounts);
}

TEST(Printable, LeavesTextAlone) {
    for (const char* text : {"", "app", R"(say "hi" \ 'there' \")", "größe → 大"})
        EXPECT_EQ(printable(text), text);
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
    EXPECT_EQ(printable("a\nb\x1b[2J\x7f"), R"(a\nb\x1b[2J\x7f)");
    EXPECT_EQ(printable(std::string_view("a\0b", 3)), R"(a\x00b)");
    EXPECT_EQ(printable("\xff"), R"(\xff)");
    EXPECT_EQ(printable("\xc2\x9b"), R"(\x9b)"); // the one-character form of ESC [
}

TEST(Printable, NoiseYieldsNoControlCharacter) {
    std::mt19937 random(1);
    for (int round = 0; round < 20000; ++round) {
        std::string noise(random() % 12, '\0');
        std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
        const std::string text = printable(noise);
        ASSERT_TRUE(std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; }))
            << testing::PrintToString(noise);
        ASSERT_EQ(printable(text), text) << testing::PrintToString(noise);
    }
}

TEST(Demangle, TouchesOnlyMangledNames) {
    EXPECT_EQ(demangle("_ZN3app6handleEi"), "app::handle(int)");
    EXPECT_EQ(demangle("f"), "f"); // which would be the type float
    EXPECT_EQ(demangle("_Z"), "_Z");
    EXPECT_EQ(short_name("_ZNK3app5ShapeclEPFviE"), "app::Shape::operator()");
    EXPECT_EQ(short_name("handle"), "handle");
}

TEST(Text, ASymbolThatStandsForGigabytesSpoilsNoOther) {
    std::string huge = "_Z1f1AIiiE";
    for (const char last : std::string_view("0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"))
        huge += fmt::format("S_IS{0}_S{0}_E", last);
    EXPECT_EQ(guarded_short_names({"_Z1av", "plain", huge, "", "_ZN1b1cEi"}),
              (std::vector<std::string>{"a", "plain", huge, "", "b::c"}));
}

TEST(Digest, IsSha256) {
    EXPECT_EQ(digest("abc"), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Descriptor, ReadsUpToItsLimit) {
    EXPECT_EQ(Descriptor::in_memory("test", "12345").read_all(5), "12345");
    EXPECT_THROW(std::ignore = Descriptor::in_memory("test", "12345").read_all(4), Error);
}

} // namespace
} // namespace halo
