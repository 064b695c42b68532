#include "store/store.hpp"

#include "base/descriptor.hpp"
#include "store/database.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <random>

namespace halo {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

StoredSection section(const std::string& program, std::uint64_t root = 0x1000) {
    const Generation generation{.attempts = {{{{"tile", 32}}, "best", ""}, {{}, "", "crashed: \xff"}},
                                .versions = {{"best", {1.37, 2, false}}},
                                .favourite = Configuration{},
                                .rewards = {0.1, -0.2, 0.3},
                                .fruitless_trials = 1.25,
                                .fruitless_seconds = 2,
                                .compile_seconds = 3,
                                .race_seconds = 4,
                                .proven_speedup = 1.3,
                                .exhausted = true,
                                .stale = true};
    return {{program, root},
            "/bin/" + program,
            "handle",
            {generation, 2, "best", {{"tile", 32}}, 1.35, false, 17, 0.8},
            "profile\0bytes"s};
}

class StoreTest : public testing::Test {
protected:
    void SetUp() override {
        std::string name = testing::TempDir() + "halo-store-XXXXXX";
        ASSERT_TRUE(mkdtemp(name.data()));
        directory = name;
        file = directory / "store.db";
        testing::internal::CaptureStderr();
    }

    void TearDown() override {
        EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
        fs::remove_all(directory);
    }

    static std::string take_log() {
        std::string log = testing::internal::GetCapturedStderr();
        testing::internal::CaptureStderr();
        return log;
    }

    static void expect_one_line(const std::string& words) {
        const std::string log = take_log();
        EXPECT_EQ(std::ranges::count(log, '\n'), 1) << log;
        EXPECT_NE(log.find(words), std::string::npos) << log;
    }

    static void expect_working(Store& store) {
        store.save(section("later"));
        EXPECT_EQ(store.sections("later"), std::vector{section("later")});
    }

    /// Leaves a closed store with one section and its code, and returns the file's content.
    std::string fill() {
        {
            Store store(directory);
            store.save(app);
            store.save_code(app.key, "best", "machine code");
        }
        return read_file(file);
    }

    void overwrite(const std::string& content) { std::ofstream(file, std::ios::binary) << content; }

    const StoredSection app = section("app");
    fs::path directory;
    fs::path file;
};

TEST_F(StoreTest, KeepsEverythingAcrossARestartInPrivateFiles) {
    fill();
    Store store(directory);
    EXPECT_EQ(store.sections("app"), std::vector{app});
    EXPECT_EQ(store.code(app.key, "best"), "machine code");
    EXPECT_EQ(store.code(app.key, "other"), std::nullopt);
    EXPECT_EQ(store.code({"app", 0x2000}, "best"), std::nullopt);
    EXPECT_TRUE(store.sections("other").empty());
    EXPECT_TRUE(fs::exists(directory / "store.db-wal"));
    for (const auto& entry : fs::directory_iterator(directory))
        EXPECT_EQ(entry.status().permissions(), fs::perms::owner_read | fs::perms::owner_write) << entry;
}

TEST_F(StoreTest, SavingAgainKeepsTheCode) {
    fill();
    Store store(directory);
    const StoredSection blank{.key = app.key};
    store.save(blank);
    EXPECT_EQ(store.sections("app"), std::vector{blank});
    EXPECT_EQ(store.code(app.key, "best"), "machine code");
}

TEST_F(StoreTest, ForgetsOnePathWhateverItsBytes) {
    fill();
    Store store(directory);
    const StoredSection odd = section("%'; DROP TABLE code; --\0\xff"s, ~std::uint64_t{0});
    store.save(odd);
    store.save_code(odd.key, "best", "code");
    EXPECT_EQ(store.sections(odd.key.program), std::vector{odd});
    EXPECT_TRUE(store.knows_path(odd.exe));
    store.forget(odd.exe);
    EXPECT_FALSE(store.knows_path(odd.exe));
    EXPECT_TRUE(store.knows_path(app.exe));
    store.save(odd);
    EXPECT_EQ(store.code(odd.key, "best"), std::nullopt);
}

TEST_F(StoreTest, EvictsTheLeastRecentlyUsedCodeAndChampionsLast) {
    Store store(directory, {.code_bytes = 300});
    store.save(app);
    for (const char* hash : {"best", "a", "b"})
        store.save_code(app.key, hash, std::string(100, 'x'));
    EXPECT_TRUE(store.code(app.key, "a"));
    store.save_code(app.key, "c", std::string(100, 'x'));
    store.save_code(app.key, "huge", std::string(301, 'x'));
    for (const char* hash : {"best", "a", "c"})
        EXPECT_TRUE(store.code(app.key, hash)) << hash;
    EXPECT_FALSE(store.code(app.key, "b"));
    EXPECT_FALSE(store.code(app.key, "huge"));
}

TEST_F(StoreTest, BoundsTheSections) {
    fill();
    Store store(directory, {.sections = 2});
    store.save(section("second"));
    store.sections("app");
    store.save(section("third"));
    EXPECT_TRUE(store.knows_path("/bin/app"));
    EXPECT_FALSE(store.knows_path("/bin/second"));
    EXPECT_TRUE(store.knows_path("/bin/third"));
}

TEST_F(StoreTest, LeavesANewerFormatUntouched) {
    fill();
    Database(file).execute("PRAGMA user_version = 99");
    const std::string before = read_file(file);
    {
        Store store(directory);
        expect_one_line("format 99");
        EXPECT_FALSE(store.was_read());
        EXPECT_FALSE(store.knows_path(app.exe));
        expect_working(store);
    }
    EXPECT_EQ(read_file(file), before);
}

TEST_F(StoreTest, SetsEachDamagedFileAside) {
    for (const std::string name : {"store.db.damaged-1", "store.db.damaged-2"}) {
        overwrite("not a database, but " + name);
        Store store(directory);
        expect_one_line(name);
        EXPECT_EQ(read_file(directory / name), "not a database, but " + name);
        expect_working(store);
    }
    EXPECT_TRUE(Store(directory).knows_path("/bin/later"));
}

TEST_F(StoreTest, NeverReturnsDamagedCode) {
    std::string content = fill();
    content[content.find("machine code")] ^= 1;
    overwrite(content);
    Store store(directory);
    EXPECT_EQ(store.code(app.key, "best"), std::nullopt);
    expect_one_line("checksum");
    EXPECT_EQ(read_file(directory / "store.db.damaged-1"), content);
    expect_working(store);
}

TEST_F(StoreTest, SurvivesDamageAnywhere) {
    const std::string good = fill();
    std::mt19937_64 random(1);
    for (int round = 0; round < 60; ++round) {
        SCOPED_TRACE(round);
        std::string content = good;
        for (int flip = 0; flip < 20; ++flip)
            content[random() % content.size()] = static_cast<char>(random());
        if (round % 10 == 0)
            content.resize(random() % content.size());
        fs::remove_all(directory);
        fs::create_directory(directory);
        overwrite(content);

        Store store(directory);
        for (const StoredSection& found : store.sections("app"))
            EXPECT_EQ(found, app);
        EXPECT_EQ(store.code(app.key, "best").value_or("machine code"), "machine code");
        expect_working(store);
        EXPECT_LE(std::ranges::count(take_log(), '\n'), 1);
    }
}

TEST_F(StoreTest, WorksInMemoryWithoutADirectory) {
    overwrite("");
    Store store(file / "below-a-file");
    expect_one_line("waits in memory");
    expect_working(store);
}

TEST_F(StoreTest, WhatWaitedInMemoryReachesTheFileInItsOrder) {
    overwrite("");
    const fs::path state = file / "below-a-file";
    {
        Store store(state);
        store.save(app);
        store.save(section("dropped"));
        store.drop("dropped");
        store.drop("app");
        store.save(app);
        store.save_code(app.key, "best", "machine code");
        store.save(StoredQuarantine{{.exe = "/bin/bad"}});
        fs::remove(file);
        store.mend();
        EXPECT_EQ(store.trouble(), std::nullopt);
    }
    EXPECT_NE(take_log().find("up to date again"), std::string::npos);
    fs::remove(state / "quarantines");
    Store store(state);
    EXPECT_EQ(store.paths(), std::vector{app.exe});
    EXPECT_EQ(store.code(app.key, "best"), "machine code");
    EXPECT_EQ(store.quarantines().size(), 1);
}

TEST_F(StoreTest, AFullDiskIsLoggedOnceAndLosesNothing) {
    fill();
    Store store(directory);
    rlimit usual{};
    ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    const rlimit tight{100'000, usual.rlim_max};
    std::signal(SIGXFSZ, SIG_IGN);
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &tight), 0);
    for (const char* hash : {"a", "b", "c"})
        store.save_code(app.key, hash, std::string(200'000, 'x'));
    EXPECT_EQ(store.code(app.key, "best"), "machine code");
    ASSERT_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
    expect_one_line("tuning goes on");
    expect_working(store);
    EXPECT_EQ(store.code(app.key, "c"), std::string(200'000, 'x'));
}

TEST_F(StoreTest, FindsNearPrecedentsAndDropsThemWithTheirProgram) {
    const auto precedent = [](const std::string& dna) {
        return Precedent{{dna, {{"depth", 0.5}}}, {{{{"jam", 2}}, 1.5}}};
    };
    Store store(directory, {.precedents = 100});
    store.save({"oldest", 1}, "/bin/oldest", "f", precedent("RNJNJFEQAB"));
    store.save({"kin", 1}, "/bin/kin", "g", precedent("SSSS"));
    for (std::uint64_t number = 0; number < 99; ++number)
        store.save({"other", number}, "/bin/other", "h", precedent(std::string(number + 1, 'G')));
    store.save({"kin", 1}, "/bin/kin", "g", precedent("RNJNJFFEQA"));
    EXPECT_EQ(store.precedents_like("RNJNJFEQAB", "f").front(), precedent("RNJNJFFEQA"));
    const Precedent farthest = store.precedents_like(std::string(60, 'G'), "g").back();
    EXPECT_TRUE(farthest.namesake);
    EXPECT_EQ(farthest.traits.dna, "RNJNJFFEQA");
    store.forget("/bin/kin");
    EXPECT_EQ(store.precedents_like("RNJNJFEQAB", "g").front().traits.dna.front(), 'G');
    store.drop("other");
    EXPECT_TRUE(store.precedents_like("G", "h").empty());
}

} // namespace
} // namespace halo
