// Input past a stated limit is refused within a second of CPU time and 256 MiB, and the worker's sandbox
// holds.

#include "base/bytes.hpp"
#include "elf/records.hpp"
#include "model/job.hpp"
#include "tests/system/shell.hpp"
#include "tests/trust/child.hpp"
#include "worker/sandbox.hpp"

#include <elf.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>

namespace halo {
namespace {

using namespace std::string_literals;
using testing::HasSubstr;

constexpr rlim_t memory_cap = 256 << 20;

void limit(__rlimit_resource resource, rlim_t most) {
    const rlimit both{most, most};
    check(setrlimit(resource, &both), "set a limit");
}

std::string capped(const std::function<void()>& work) {
    return Child(mallory,
                 [&] {
                     limit(RLIMIT_AS, memory_cap);
                     limit(RLIMIT_CPU, 1);
                     work();
                     return "accepted";
                 })
        .result();
}

template <typename Value>
std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

class Limit : public ShellTest {
protected:
    /// The output of a haloctl that must refuse.
    std::string refusal(const std::string& arguments) {
        EXPECT_EQ(
            status_of(fmt::format("prlimit --as={} --cpu=1 haloctl --state none {}", memory_cap, arguments)),
            1);
        return read("output");
    }

    /// Of a copy of `app` with these bytes in it, and with room for whatever they claim.
    std::string refusal_of_patched(std::size_t position, const std::string& bytes) {
        Descriptor::open(directory / "patched", O_WRONLY | O_CREAT | O_TRUNC)
            .write_all(read("app").replace(position, bytes.size(), bytes));
        sh("truncate -s 1G patched");
        return refusal("doctor patched");
    }
};

TEST_F(Limit, PolicyFile) {
    sh("truncate -s 1T huge.toml; ln -s /dev/zero endless.toml;"
       "{ yes a. | head -n 32000 | tr -d '\\n'; echo a = 1; } > dotted.toml;"
       "{ printf 'a = '; yes [ | head -n 32000 | tr -d '\\n'; } > nested.toml");
    EXPECT_THAT(refusal("check huge.toml"), HasSubstr("limit of 64 KiB"));
    EXPECT_THAT(refusal("check endless.toml"), HasSubstr("not a regular file"));
    EXPECT_THAT(refusal("check dotted.toml"), HasSubstr("limit of 4096 dots"));
    EXPECT_THAT(refusal("check nested.toml"), HasSubstr("maximum nested value depth"));
}

TEST_F(Limit, EmbeddedIrAndRecords) {
    sh("echo 'int main() {}' | halo-cc -O2 -x c - -o app");
    const std::string app = read("app");
    const std::size_t container = app.find("HLIR");
    const std::size_t names = container + sizeof(abi::Container);
    const std::size_t bitcode = names + read_at<abi::Container>(app, container).names_size;
    // The header of a zstd frame, with its content's size in four bytes.
    const std::string bomb = "\x28\xb5\x2f\xfd\x80\x00"s + bytes_of(~0U);
    EXPECT_THAT(refusal_of_patched(container + offsetof(abi::Container, bitcode_size), bytes_of(900U << 20)),
                HasSubstr("limit of 256 MiB"));
    EXPECT_THAT(refusal_of_patched(bitcode, bomb), HasSubstr("limit of 256 MiB"));
    EXPECT_THAT(refusal_of_patched(names, bomb), HasSubstr("limit of 32 MiB"));

    for (const auto& [section, refusal] :
         {std::pair(".halo.fn", "limit of 64 MiB"), {".got", "limit of 1 MiB"}}) {
        const int index = std::stoi(
            sh(fmt::format(R"(readelf -SW app | sed -nE 's/.*\[ *([0-9]+)\] {} .*/\1/p')", section)));
        const std::size_t header = read_at<Elf64_Ehdr>(app, 0).e_shoff + index * sizeof(Elf64_Shdr);
        EXPECT_THAT(refusal_of_patched(header + offsetof(Elf64_Shdr, sh_size), bytes_of(250UL << 20)),
                    HasSubstr(refusal));
    }
}

TEST_F(Limit, RecordCount) {
    std::string section = bytes_of(abi::Record{.version = abi::record_version, .size = sizeof(abi::Record)});
    while (2 * section.size() <= max_records_size)
        section += section;
    EXPECT_THAT(capped([&] { read_records(section, 0); }), HasSubstr("limit of 500000 functions"));
}

TEST_F(Limit, WorkersAnswer) {
    // MessagePack: a list of 30 million nulls, a thousand lists of 30,000, and lists within lists.
    std::string lists = "\xdc\x03\xe8";
    while (lists.size() < 30'000'000)
        lists += "\xdc\x75\x30" + std::string(30'000, '\xc0');
    for (const std::string& answer :
         {"\xdd\x01\xc9\xc3\x80"s.append(30'000'000, '\xc0'), lists, std::string(1 << 20, '\x91')})
        EXPECT_THAT(capped([&] { decode<JobResult>(answer); }), HasSubstr("over the limit"));
}

TEST(Sandbox, LeavesNoWayOutAndNoMemoryBeyondTheLimit) {
    Child worker(mallory, [] {
        limit(RLIMIT_DATA, memory_cap);
        const pid_t self = getpid();
        worker::enter_sandbox();
        std::string allowed;
        const auto note = [&](const char* deed, bool worked) { allowed += worked ? deed : ""; };
        const auto maps = [](std::size_t size, int flags) {
            return mmap(nullptr, size, PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0) != MAP_FAILED;
        };
        const rlimit any{};
        note("open ", open("/dev/null", O_RDONLY) >= 0);
        note("socket ", socket(AF_UNIX, SOCK_STREAM, 0) >= 0);
        note("signal ", kill(self, 0) == 0);
        note("setrlimit ", setrlimit(RLIMIT_CORE, &any) == 0);
        note("exec ", execl("/bin/true", "true", nullptr) == 0);
        note("fork ", fork() >= 0);
        note("private ", maps(2 * memory_cap, MAP_PRIVATE));
        note("shared ", maps(2 * memory_cap, MAP_SHARED));
        note("stack ", maps(2 * memory_cap, MAP_PRIVATE | MAP_GROWSDOWN));
        note("a little memory", maps(memory_cap / 4, MAP_PRIVATE));
        return allowed;
    });
    EXPECT_EQ(worker.result(), "a little memory");
}

} // namespace
} // namespace halo
