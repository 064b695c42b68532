#include "build/image_builder.hpp"
#include "build/reproducers.hpp"

#include "base/descriptor.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace halo {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Key;
using testing::SizeIs;

class ImageBuilding : public testing::Test {
protected:
    ImageBuilding() {
        for (std::uint64_t entry = 1; entry <= 40; ++entry) {
            plan.shards.resize((entry + 19) / 20);
            plan.shards.back().members.push_back({entry});
            plan.doors.push_back({entry});
        }
        plan.shards[1].imports = {{7}};
    }
    void TearDown() override { std::filesystem::remove_all(directory); }

    static std::filesystem::path fresh_directory() {
        std::string name = testing::TempDir() + "halo-builder.XXXXXX";
        return mkdtemp(name.data());
    }

    /// Runs two jobs at a time on a compiler that crashes on any shard in which `crashes` picks a function.
    std::vector<std::uint64_t> build(const std::function<bool(const ShardFunction&)>& crashes) {
        std::vector<std::uint64_t> culprits;
        ImageBuilder builder(plan, versions);
        while (!plan.is_built()) {
            std::vector<Job> jobs;
            for (Job job; jobs.size() < 2 && builder.next_job(job);)
                jobs.push_back(job);
            for (const Job& job : jobs) {
                ++jobs_run;
                JobResult result{.image = Image{.bytes = std::to_string(jobs_run)}};
                for (const Shard& shard : job.plan.shards) {
                    if (std::ranges::any_of(shard.members, crashes) ||
                        std::ranges::any_of(shard.imports, crashes))
                        result.error = "the compiler crashed";
                    for (const ShardFunction& member : shard.members)
                        result.image->entries.push_back({.function = member.entry});
                }
                if (const auto culprit = builder.finished(job, result))
                    culprits.push_back(culprit->function);
            }
        }
        return culprits;
    }

    std::filesystem::path directory = fresh_directory();
    Store store{directory};
    Versions versions{store, {"program"}, "build"};
    ImagePlan plan;
    unsigned jobs_run = 0;
};

TEST_F(ImageBuilding, ACrashCostsOneFunction) {
    EXPECT_THAT(build([](const ShardFunction& each) { return each.entry == 7; }), ElementsAre(7));
    EXPECT_THAT(plan.declined, ElementsAre(Key(7)));
    EXPECT_EQ(plan.functions(), 39);
    EXPECT_THAT(plan.doors, SizeIs(39));
    EXPECT_LT(jobs_run, 25);
}

TEST_F(ImageBuilding, ACompilerThatAlwaysCrashesIsGivenUp) {
    build([](const ShardFunction&) { return true; });
    EXPECT_EQ(plan.functions(), 0);
    EXPECT_LT(jobs_run, 2 * ImageBuilder::most_failures);
}

TEST_F(ImageBuilding, OnlyThePartsThatTheStoreHasLostAreCompiledAgain) {
    build([](const ShardFunction&) { return false; });
    EXPECT_TRUE(check_code(plan, versions));
    versions.keep_only({plan.shards[0].code, plan.doors_code});
    EXPECT_FALSE(check_code(plan, versions));
    jobs_run = 100;
    build([](const ShardFunction&) { return false; });
    EXPECT_EQ(jobs_run, 102);
}

TEST_F(ImageBuilding, TheLatestFailedJobsAreKeptForRootAlone) {
    const Reproducers reproducers(directory);
    std::string command;
    for (std::uint64_t root = 0; root < 2 * Reproducers::most_kept; ++root)
        command = reproducers.keep({.section = {.root = root}},
                                   std::vector<std::string>{"/bin/my app", "/lib/a.so"});
    EXPECT_THAT(command, HasSubstr(" 3<'/bin/my app' 5</lib/a.so"));
    std::size_t kept = 0;
    for (const auto& file : std::filesystem::directory_iterator(directory / "failed-jobs")) {
        ++kept;
        EXPECT_EQ(file.status().permissions(), std::filesystem::perms(0600));
        EXPECT_NO_THROW(decode<Job>(read_file(file.path())));
    }
    EXPECT_EQ(kept, Reproducers::most_kept);
}

} // namespace
} // namespace halo
