#include "sample/unwinder.hpp"

#include "base/digest.hpp"
#include "child.hpp"
#include "symbols.hpp"

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/sysmacros.h>

#include <random>

namespace halo {
namespace {

constexpr std::uint64_t mebibyte = 1 << 20;

constexpr std::string_view maps =
    R"(555555554000-555555555000 r--p 00000000 fe:01 11      /opt/my app (deleted)
555555555000-555555556000 r-xp 00001000 fe:01 11      /opt/my app (deleted)
555555556000-555555557000 rw-p 00002000 fe:01 11      /opt/my app (deleted)
555555600000-555555700000 rw-p 00000000 00:00 0       [heap]
7ffff7000000-7ffff7001000 r-xs 00000000 00:01 12      /memfd:arena (deleted)
7ffff7001000-7ffff7002000 r--p 00000000 fe:01 13      /data
7ffff7002000-7ffff7003000 r--p 00000000 fe:01 14      /lib.so
7ffff7003000-7ffff7004000 r-xp 00000000 fe:01 14      /lib.so
7ffff7004000-7ffff7005000 rw-p 00000000 00:00 0
7ffffffde000-7ffffffff000 rw-p 00000000 00:00 0       [stack]
ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0 [vsyscall]
)";

TEST(AddressSpace, ParsesMappingsAndGroupsThemIntoObjects) {
    const AddressSpace space = AddressSpace::parse(1, maps);
    const Mapping* code = space.find(0x555555555fff);
    ASSERT_NE(code, nullptr);
    EXPECT_EQ(code->path, "/opt/my app");
    EXPECT_TRUE(code->deleted && code->readable && code->executable && !code->writable && !code->shared);
    EXPECT_EQ(std::tuple(code->offset, code->device, code->inode), std::tuple(0x1000, makedev(0xfe, 1), 11));
    EXPECT_EQ(space.find(0x555555557000), nullptr);
    EXPECT_EQ(space.find(0x7ffff7004000)->path, "");

    const auto objects = space.objects();
    ASSERT_EQ(objects.size(), 2);
    EXPECT_EQ(objects[0].code, *code);
    EXPECT_EQ(objects[1].file_range, (AddressRange{0x7ffff7002000, 0x7ffff7004000}));
    EXPECT_THROW(AddressSpace::parse(1, "nonsense\n"), Error);
}

TEST(ElfFile, ReadsAStrippedProgram) {
    for (const char* program : {SUBJECT, FIXED_SUBJECT}) {
        const auto file = ElfFile::open(Descriptor::open(program));
        EXPECT_FALSE(file->section(".symtab"));
        const auto symbols = exported_by(program);
        EXPECT_EQ(file->read(symbols.at("greeting"), 16), "a known constant");

        const ElfSection text = file->section(".text").value();
        EXPECT_EQ(file->read(text), file->read(text.address, text.size));
        const std::uint64_t compare = symbols.at("compare");
        EXPECT_EQ(file->function_start(compare), compare);
        EXPECT_EQ(file->function_start(compare + 9), compare);

        const std::uint64_t bss = symbols.at("large_bss");
        EXPECT_TRUE(file->span().contains(bss + 8 * mebibyte - 1));
        EXPECT_FALSE(file->function_start(bss));
        EXPECT_THROW(std::ignore = file->read(bss + mebibyte, 1), Error);
        EXPECT_THROW(std::ignore = file->read(file->section(".bss").value()), Error);
    }
}

TEST(ElfFile, DigestsAFileOfManyPieces) {
    EXPECT_EQ(ElfFile::open(Descriptor::open("/proc/self/exe"))->content_digest(),
              digest(read_file("/proc/self/exe")));
}

TEST(ElfCache, GoesByContentAndNotBySizeOrTime) {
    const std::string path = fmt::format("{}.{}", SUBJECT, getpid());
    std::filesystem::copy_file(SUBJECT, path);
    const auto written = std::filesystem::last_write_time(path);
    const Descriptor kept = Descriptor::open(path, O_RDWR);
    const std::string name = fmt::format("/proc/self/fd/{}", kept.get());
    ElfCache cache;
    const auto first = cache.open(Descriptor::open(name));
    const std::string before = first->content_digest();

    std::filesystem::remove(path);
    EXPECT_EQ(cache.open(Descriptor::open(name)), first);

    ASSERT_EQ(pwrite(kept.get(), "!", 1, first->section(".rodata")->offset.value()), 1);
    std::filesystem::last_write_time(name, written);
    EXPECT_FALSE(first->revision());
    const auto second = cache.open(Descriptor::open(name));
    EXPECT_NE(second->content_digest(), before);
    EXPECT_EQ(second->content_digest(), digest(read_file(name)));
}

TEST(ElfFile, OutlivesTheTruncationOfItsFile) {
    const auto file = ElfFile::open(Descriptor::in_memory("elf", read_file(SUBJECT)));
    const ElfSection text = file->section(".text").value();
    ASSERT_EQ(ftruncate(file->descriptor().get(), 0), 0);
    EXPECT_THROW(std::ignore = file->read(text), Error);
    EXPECT_FALSE(file->function_start(text.address));
    EXPECT_FALSE(file->frame_rule(text.address));
}

TEST(ElfFile, AnswersOrThrowsWhenDamaged) {
    EXPECT_THROW(ElfFile::open(Descriptor::in_memory("elf", "#!/bin/sh\n")), Error);
    const std::string original = read_file(FIXED_SUBJECT);
    const ElfSection text = ElfFile::open(Descriptor::open(FIXED_SUBJECT))->section(".text").value();
    std::mt19937 random(1);
    int refused = 0;
    constexpr int rounds = 1000;
    for (int round = 0; round < rounds; ++round) {
        std::string bytes = original;
        for (int change = 0; change < 40; ++change)
            bytes[random() % bytes.size()] = static_cast<char>(random());
        try {
            const auto file = ElfFile::open(Descriptor::in_memory("elf", bytes));
            for (std::uint64_t address = text.address; address < text.address + text.size; address += 16)
                EXPECT_LE(file->function_start(address).value_or(0), address);
            std::ignore = file->read(text.address, 16);
        } catch (const Error&) {
            ++refused;
        }
    }
    EXPECT_GT(refused, 0);
    EXPECT_LT(refused, rounds);
}

TEST(ProcessImage, AgreesWithTheLoaderAndCatchesUpWithIt) {
    REQUIRE_ROOT();
    ElfCache cache;
    ProcessImage image(getpid(), cache);
    void* library = dlopen("libresolv.so.2", RTLD_NOW);
    const auto address = reinterpret_cast<std::uint64_t>(dlsym(library, "ns_get16"));
    ASSERT_NE(address, 0);
    EXPECT_EQ(image.find(address), nullptr);
    image.refresh();
    const Module* module = image.find(address);
    ASSERT_NE(module, nullptr);
    EXPECT_EQ(exported_by(module->code.path).at("ns_get16"), address - module->bias);
    dlclose(library);
    image.refresh();
    EXPECT_EQ(image.find(address), nullptr);
}

TEST(ProcessImage, SharesFilesWhileTheyAreUsed) {
    REQUIRE_ROOT();
    ElfCache cache;
    Child first(SUBJECT, "idle");
    const Child second(SUBJECT, "idle");
    std::weak_ptr<const ElfFile> file;
    {
        ProcessImage image(first.pid(), cache);
        file = image.modules().at(0).file;
        EXPECT_EQ(ProcessImage(second.pid(), cache).modules().at(0).file, file.lock());
        first.end();
        EXPECT_THROW(image.refresh(), Error);
    }
    EXPECT_TRUE(file.expired());
}

TEST(ProcessImage, OpensAProgramThatWasReplaced) {
    REQUIRE_ROOT();
    const std::string path = fmt::format("{}.{}", SUBJECT, getpid());
    std::filesystem::copy_file(SUBJECT, path);
    const Child child(path.c_str(), "idle");
    std::filesystem::remove(path);
    std::filesystem::copy_file(FIXED_SUBJECT, path);
    ElfCache cache;
    const ProcessImage image(child.pid(), cache);
    std::filesystem::remove(path);
    const Module& program = image.modules().at(0);
    EXPECT_EQ(program.code.path, path);
    EXPECT_TRUE(program.code.deleted);
    EXPECT_EQ(program.file->content_digest(), digest(read_file(SUBJECT)));
}

} // namespace
} // namespace halo
