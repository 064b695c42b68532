// A program that cannot be tuned runs on untouched, and both `status` and the summary say why.

#include "base/descriptor.hpp"
#include "shim/abi/file.hpp"
#include "tests/system/fixture.hpp"

#include <cstring>

namespace halo {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

class Refusal : public SystemTest {
protected:
    void expect_refused(const std::string& reason, const std::string& command = "./app",
                        const std::string& options = "") {
        start(command, options);
        EXPECT_THAT(wait_for_reason(), HasSubstr(reason));
        wait_for_rounds();
        EXPECT_FALSE(runs_new_code());
        EXPECT_EQ(finish(), 0);
        EXPECT_THAT(log(), ContainsRegex("haloctl: app: [^\n]*" + reason));
    }

    void expect_root_declined(const std::string& reason) {
        start();
        EXPECT_THAT(wait_for_declined(), HasSubstr(reason));
        wait_for_rounds();
        EXPECT_FALSE(runs_new_code());
        EXPECT_EQ(finish(), 0);
    }

    void build_with_header(const std::function<void(abi::Container&)>& change) {
        build_damaged(".halo.ir", [&](std::string& bytes) {
            abi::Container header{};
            std::memcpy(&header, bytes.data(), sizeof header);
            change(header);
            std::memcpy(bytes.data(), &header, sizeof header);
        });
    }

    /// Lets `damage` change a section of divide.c's program in place.
    void build_damaged(const std::string& section, const std::function<void(std::string&)>& damage) {
        build_file("divide.c");
        sh(fmt::format("objcopy --dump-section {}=section app /dev/null", section));
        std::string bytes = read("section");
        std::string file = read("app");
        const std::size_t position = file.find(bytes);
        damage(bytes);
        Descriptor::open(directory / "app", O_WRONLY).write_all(file.replace(position, bytes.size(), bytes));
    }
};

TEST_F(Refusal, NoIr) {
    build_file("divide.c");
    sh("halo-cc -O2 -fno-halo \"$P/divide.c\" subject.o -o app");
    expect_refused("not built with -fhalo");
}

TEST_F(Refusal, LinkedWithoutTheDriver) {
    build("$CC -O2 -c \"$P/divide.c\"; gcc divide.o $SUBJECT -o app");
    expect_refused("linked without it");
}

TEST_F(Refusal, TimeGoesToOtherCode) {
    build("clang-22 -O2 -Dmain=other -c \"$P/divide.c\";"
          "echo 'int other(void); int main(void) { other(); }' | $CC -O2 divide.o $SUBJECT -x c - -o app");
    expect_refused("goes to code that was not built with -fhalo");
}

TEST_F(Refusal, SectionRemoved) {
    build_file("divide.c");
    sh("mv app whole");
    for (const std::string section : {"ir", "fn", "rt", "gate"}) {
        SCOPED_TRACE(section);
        sh(fmt::format("objcopy -R .halo.{} whole app", section));
        expect_refused("halo-cc");
    }
}

TEST_F(Refusal, IrOverwritten) {
    build_damaged(".halo.ir", [](std::string& bytes) { bytes[bytes.size() / 2] ^= 1; });
    expect_refused("damaged");
}

TEST_F(Refusal, IrHeaderOverwritten) {
    build_damaged(".halo.ir", [](std::string& bytes) { bytes[0] ^= 1; });
    expect_refused("damaged");
}

TEST_F(Refusal, IrCutShort) {
    build_with_header([](abi::Container& header) { header.bitcode_size /= 2; });
    expect_refused("damaged");
}

TEST_F(Refusal, IrHuge) {
    build_with_header([](abi::Container& header) { header.bitcode_size = ~0U; });
    expect_refused("over the limit of 256 MiB");
}

TEST_F(Refusal, IrFromANewerLlvm) {
    build_with_header([](abi::Container& header) { ++header.llvm_major; });
    expect_refused("newer");
}

TEST_F(Refusal, RecordsOverwritten) {
    build_damaged(".halo.fn", [](std::string& bytes) { bytes.assign(bytes.size(), 'x'); });
    expect_refused("damaged");
}

// These links still lead into the program, where halod would overwrite its variables.
TEST_F(Refusal, LinkToRoomOverwritten) {
    build_damaged(".halo.rt", [](std::string& bytes) { bytes[4] ^= 8; });
    expect_refused("damaged");
}

TEST_F(Refusal, LinkToMailboxOverwritten) {
    build_damaged(".halo.rt", [](std::string& bytes) { bytes[12] ^= 8; });
    expect_refused("damaged");
}

TEST_F(Refusal, BuiltByTheFirstRelease) {
    build_damaged(".halo.rt", [](std::string& bytes) { bytes[0] = 1; });
    expect_refused("older halo-cc; rebuild");
}

TEST_F(Refusal, LinkedWithNoTableOfFrames) {
    build_file("divide.c", "-O2 -Wl,--no-eh-frame-hdr");
    expect_refused("--eh-frame-hdr");
}

TEST_F(Refusal, SeccompKillsOnSocket) {
    build_file("habits.c");
    expect_refused("seccomp filter does not allow socket", "./app seccomp");
}

TEST_F(Refusal, LocksItsMemoryUpToItsLimit) {
    build_file("locked.c");
    expect_refused("past its limit", "./app tight");
}

TEST_F(Refusal, UnderAddressSanitizer) {
    build_file("divide.c", "-O2 -fsanitize=address");
    expect_refused("not built with -fhalo");
}

TEST_F(Refusal, BuiltForGprof) {
    build_file("divide.c", "-O2 -pg");
    expect_refused("built with -pg");
}

TEST_F(Refusal, FastMath) {
    build_file("floats.c", "-O2 -ffast-math");
    expect_root_declined("-ffast-math");
}

TEST_F(Refusal, CoroutinesUnderThinLto) {
    build_file("coroutines.cpp", "-O2 -std=c++20 -flto=thin -fuse-ld=lld");
    expect_root_declined("handles a coroutine");
}

TEST_F(Refusal, AwkwardRoots) {
    build_file("awkward.c", "-O2 -Wno-psabi", "apart");
    start("./app apart");
    const std::string reasons = wait_for_declined(6);
    for (const char* reason :
         {"stored_labels stores the addresses of its labels", "return_address looks at its own stack",
          "spawns calls vfork", "named_assembly has inline assembly", "wide_vector passes a wide vector",
          "next_symbol calls the loader"})
        EXPECT_THAT(reasons, HasSubstr(reason));
    for (unsigned site = 1; site <= 6; ++site)
        EXPECT_FALSE(runs_new_code(site)) << site;
    EXPECT_EQ(finish(), 0);
}

TEST_F(Refusal, Excluded) {
    build_file("divide.c");
    expect_refused("excluded by tune.exclude", "./app", "--set 'tune.exclude=[\"wor?\"]'");
}

TEST_F(Refusal, OnlyObserved) {
    build_file("divide.c");
    expect_refused("observe", "./app", "--set tune.mode=observe");
}

TEST_F(Refusal, SummaryOfAnIdleCommandIsOneLine) {
    EXPECT_THAT(sh("haloctl run -- true"), testing::MatchesRegex("haloctl: nothing was tuned: [^\n]*\n"));
}

} // namespace
} // namespace halo
