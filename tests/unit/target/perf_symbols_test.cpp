#include "base/descriptor.hpp"
#include "target/perf_symbols.hpp"

#include <gmock/gmock.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

namespace halo {
namespace {

namespace fs = std::filesystem;

class PerfFiles : public testing::Test {
protected:
    PerfFiles() {
        std::string name = fs::temp_directory_path() / "halo-perf.XXXXXX";
        chmod(mkdtemp(name.data()), 0755);
        base = name;
        fs::create_directory_symlink("symbols", base / "link");
    }
    ~PerfFiles() override { fs::remove_all(base); }

    [[nodiscard]] fs::path file_of(const PerfSymbols& symbols) const {
        return base / "link" / (fs::path(symbols.arena_name()).filename().string() + " (deleted)");
    }

    [[nodiscard]] std::size_t files() const {
        return std::distance(fs::directory_iterator(base / "link"), {});
    }

    static bool can_open(uid_t user, const fs::path& path, int flags) {
        setfsuid(user);
        const Descriptor file(open(path.c_str(), flags));
        setfsuid(0);
        return static_cast<bool>(file);
    }

    fs::path base;
    const std::vector<DebugInfo::Symbol> one{{"work.halo", 0, 16}};
};

TEST_F(PerfFiles, AreForOneUserToRead) {
    if (geteuid() != 0)
        GTEST_SKIP() << "acting as other users needs root";
    PerfDirectory directory("arena/own-", base / "link");
    PerfSymbols symbols(directory, 4001);
    symbols.add(64, one);
    EXPECT_TRUE(can_open(4001, file_of(symbols), O_RDONLY));
    EXPECT_FALSE(can_open(4001, file_of(symbols), O_WRONLY));
    EXPECT_FALSE(can_open(4002, file_of(symbols), O_RDONLY));
    EXPECT_FALSE(can_open(4001, base / "link", O_RDONLY));
}

TEST_F(PerfFiles, NeedADirectoryThatNobodyElseCanChange) {
    PerfDirectory absent("arena/own-", base / "absent");
    PerfSymbols(absent, 0).add(64, one);
    EXPECT_FALSE(fs::exists(base / "absent"));

    fs::create_directory(base / "symbols");
    fs::permissions(base / "symbols", fs::perms::all);
    PerfDirectory shared("arena/own-", base / "link");
    PerfSymbols(shared, 0).add(64, one);
    EXPECT_EQ(files(), 0);
}

TEST_F(PerfFiles, AreBoundedInNumberAndSizeAlsoAcrossRestarts) {
    PerfDirectory other("arena/other-", base / "link");
    PerfSymbols live(other, 0);
    live.add(64, std::vector<DebugInfo::Symbol>(3, {std::string(PerfSymbols::max_size / 2, 'x'), 0, 16}));
    EXPECT_LT(fs::file_size(file_of(live)), PerfSymbols::max_size);

    for (int restart = 0; restart < 2; ++restart) {
        PerfDirectory directory("arena/own-", base / "link");
        for (std::size_t arena = 0; arena < PerfDirectory::max_retired_files * 2 / 3; ++arena)
            PerfSymbols(directory, 0).add(64, one);
    }
    EXPECT_EQ(files(), PerfDirectory::max_retired_files + 1);

    PerfDirectory directory("arena/own-", base / "link");
    for (int arena = 0; arena < 20; ++arena)
        PerfSymbols(directory, 0).add(64, {{std::string(1 << 20, 'x'), 0, 16}});
    EXPECT_EQ(files(), PerfDirectory::max_retired_size >> 20);
    EXPECT_TRUE(fs::exists(file_of(live)));
}

} // namespace
} // namespace halo
