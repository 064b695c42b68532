#include "base/error.hpp"
#include "model/configuration_text.hpp"
#include "policy/config.hpp"
#include "policy/match.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <random>

namespace halo {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::FieldsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::ThrowsMessage;

class Files : public testing::Test {
protected:
    ~Files() override { fs::remove_all(root); }

    fs::path write(const std::string& name, std::string_view content) {
        fs::create_directories((root / name).parent_path());
        std::ofstream(root / name) << content;
        return root / name;
    }
    Settings policy(std::string_view text) {
        return read_settings(write("p.toml", text), Source::PolicyFile);
    }
    Config load(const std::vector<std::string>& overrides = {}) {
        return load_config({root / "etc", root / "lib"}, overrides);
    }

    const fs::path root = fs::path(testing::TempDir()) / fmt::format("halo-policy-{}", getpid());
};

constexpr std::string_view every_key = R"([match]
exe = "/usr/bin/app"
unit = ["a.service", "b@*"]
user = 33
[tune]
mode = "observe"
priority = 2
max_slowdown = "1.5 %"
float = "contract"
scope = "sections"
specialize = false
experimental = true
exclude = ["crypto_*"]
strategy = "jit-once"
)";

TEST_F(Files, ReadsEveryKeyWithOrWithoutBomAndCrlf) {
    std::string windows = "\xEF\xBB\xBF";
    for (const char c : every_key)
        windows += c == '\n' ? "\r\n" : std::string(1, c);
    for (const std::string_view text : {every_key, std::string_view(windows)}) {
        const Settings settings = policy(text);
        EXPECT_EQ(settings.match, (Match{{"/usr/bin/app"}, {"a.service", "b@*"}, {"33"}}));
        EXPECT_EQ(settings.tune, (TuneSettings{Mode::Observe,
                                               2,
                                               0.015,
                                               FloatMode::Contract,
                                               Scope::Sections,
                                               false,
                                               true,
                                               {"crypto_*"},
                                               Strategy::JitOnce}));
    }
}

TEST_F(Files, RefusalsNameLineKeyAndRemedy) {
    const std::pair<std::string, std::string> cases[] = {
        {"[tune]\nmax_slowdwn = '1%'",
         "p.toml:2: tune.max_slowdwn: unknown key; did you mean tune.max_slowdown?"},
        {"[tuen]\nmode = 'off'", ":2: tuen.mode: unknown key; did you mean tune.mode?"},
        {"[match]\nmode = 'off'", "did you mean tune.mode?"},
        {"exe = '/a'", ":1: exe: unknown key; did you mean match.exe?"},
        {"\n[Match]", ":2: Match: unknown table; did you mean [match]?"},
        {"[tune]\nmode = 'obsreve'", "did you mean \"observe\"?"},
        {"[tune]\nmode = []", "tune.mode: expected one value"},
        {"[tune]\nfirst = ['jam=3']", "jam cannot be \"3\"; use one of 0, 2, 4, 8"},
        {"[tune]\nmax_slowdown = 2", "is not a percentage"},
        {"[tune]\nmax_slowdown = '1,5%'", "is not a percentage"},
        {"[tune]\nmax_slowdown = '101%'", "is not a percentage"},
        {"[tune]\npriority = nan", "is not a number"},
        {"[tune]\npriority = -1", "is not a number"},
        {"[tune]\nthreads = 0", "is not a whole number from 1 to 256"},
        {"[tune]\nthreads = 1.5", "is not a whole number from 1 to 256"},
        {"[tune]\nmode = off", ":2: not valid TOML at 'mode = off'"},
        {"```toml\n[fleet]", ":1: not valid TOML at '```toml'"},
        {"[fleet]\nurl = 'a", ":2: not valid TOML at column 9: Error while parsing string;"},
        {"[budget]\ncpu = '5%'", "[budget] belongs in halod.toml"},
        {"[match]\nexe = 'app'", "not an absolute path"},
        {"[match]\nunit = 'app'", "did you mean \"app.service\"?"},
        {"[match]\nexe = '/a,/b'", "is not one glob"},
        {"[match]\nexe = '/opt/{a,b}'", "is not one glob"},
        {"[match]\nexe = '/usr'", "write \"/usr/*\""},
        {"[match]\nexe = '/bin/app --serve'", "has arguments"},
        {"[match]\nunit = 'a.service b.service'", "is not one glob"},
        {"[match]\nunit = 'a.service,b'", "did you mean \"b.service\"?"},
        {"[match]\nunit = 'a@.service'", "write \"a@*.service\""},
        {"[match]\nunit = 'system.slice'", "the unit of no process"},
        {"[match]\nuser = 'www:www'", "names a group"},
        {"[match]\nuser = 'a b'", "is not one glob"},
        {"[tune]\nexclude = 'wipe\u00a0'", "has an invisible character"},
        {"[tune]\nexclude = 'a b'", "is not one glob"},
        {"[tune]\nexclude = 'a;b'", "is not one glob"},
        {"[tune]\nexclude = 'aes_{en,de}crypt'", "is not one glob"},
        {"[tune]\nexclude = 'crypto_.*'", "is not one glob"},
        {"[match]\nuser = []", "the list is empty"},
        {"[[match]]\nexe = '/a'", "tables do not nest or repeat"},
        {"# empty\n[match]", ":2: [match] is empty"},
        {"", ":1: [match] is empty"},
        {std::string("[\0m\0", 4), "save it as UTF-8"},
        {std::string(config_file_limit + 1, '#'), "larger than the limit of 64 KiB"},
    };
    for (const auto& entry : cases)
        EXPECT_THAT([&] { policy(entry.first); }, ThrowsMessage<Error>(HasSubstr(entry.second)));
}

TEST_F(Files, DamageIsReadOrRefusedWithTheFileName) {
    std::mt19937 random(1);
    for (int round = 0; round < 300; ++round) {
        std::string text(every_key);
        text[random() % text.size()] = static_cast<char>(random());
        text.erase(random() % text.size(), random() % 4);
        try {
            EXPECT_NE(policy(text).match, Match{});
        } catch (const Error& error) {
            EXPECT_THAT(error.what(), HasSubstr("p.toml")) << text;
        }
    }
}

TEST_F(Files, EtcHidesLibAndTheFirstNameWins) {
    write("lib/halod.toml", "budget.cpu = '1%'");
    write("etc/halod.toml", "[budget]\ncpu = '250%'\nmemory = '1.5 GiB'");
    write("lib/policy.d/10-db.toml", "match.exe = '/db'");
    write("lib/policy.d/50-all.toml", "match.exe = '/hidden'");
    write("etc/policy.d/50-all.toml", "match.exe = '*'");
    for (const char* ignored : {"a.toml~", "a.toml.dpkg-old", ".#a.toml", "README"})
        write(std::string("etc/policy.d/") + ignored, "junk");

    const Config config = load();
    EXPECT_THAT(config.errors, IsEmpty());
    EXPECT_EQ(config.budget.cpu, 2.5);
    EXPECT_EQ(config.budget.memory, 3U << 29);
    ASSERT_EQ(config.policies.size(), 2);
    EXPECT_EQ(decide(config.policies, {.exe = "/db"}).policy->source, root / "lib/policy.d/10-db.toml");
    EXPECT_EQ(decide(config.policies, {.exe = "/a/b"}).policy->source, root / "etc/policy.d/50-all.toml");
}

TEST_F(Files, BadFilesDoNotStopTheOthersOrUncoverWhatTheyHide) {
    write("etc/halod.toml", "fleet.url = 'db'");
    write("etc/policy.d/a.toml", "junk");
    write("lib/policy.d/a.toml", "match.exe = '/a'");
    write("etc/policy.d/b.toml", "match.exe = '/b'");
    ASSERT_EQ(mkfifo((root / "etc/policy.d/c.toml").c_str(), 0600), 0);

    const Config config = load({"tune.priority=3"});
    EXPECT_THAT(config.errors,
                ElementsAre(FieldsAre(root / "etc/halod.toml", HasSubstr("fleet.url: expected a URL")),
                            FieldsAre(root / "etc/policy.d/a.toml", HasSubstr("a.toml:1")),
                            FieldsAre(root / "etc/policy.d/c.toml", HasSubstr("not a regular file"))));
    EXPECT_THAT(config.files_in_force(), ElementsAre(root / "etc/policy.d/b.toml"));
    EXPECT_EQ(config.policies.at(1).tune.priority, 3);
    EXPECT_THAT(decide(config.policies, {.exe = "/b"}).doubt, HasSubstr("a.toml is wrong"));
}

TEST_F(Files, AWrongFileHoldsUpOnlyWhatItMayBeMeantFor) {
    write("etc/policy.d/10.toml", "match.exe = '/early'");
    write("etc/policy.d/90.toml", "match.exe = '*'");
    const Config good = load();
    write("etc/policy.d/50.toml", "match.exe = ['/early', '/db']\ntuen.mode = 'off'");
    for (const auto& policies : {load().policies, with_wrong_files(good.policies, load())}) {
        EXPECT_EQ(decide(policies, {.exe = "/early"}).doubt, "");
        EXPECT_EQ(decide(policies, {.exe = "/other"}).doubt, "");
        EXPECT_THAT(decide(policies, {.exe = "/db"}).doubt, HasSubstr("50.toml is wrong"));
    }
}

TEST_F(Files, CommasMakeAListOfNames) {
    const Settings settings = policy("match = {unit = 'a.service, b.service', user = 'root,7'}\n"
                                     "tune.exclude = ['a,b', 'f(int, long), T<a, b>::g', '*int, long)',"
                                     "'S::operator<<,S::operator,', 'operator new']");
    EXPECT_EQ(settings.match, (Match{{}, {"a.service", "b.service"}, {"root", "7"}}));
    EXPECT_THAT(settings.tune.exclude, ElementsAre("a", "b", "f(int, long)", "T<a, b>::g", "*int, long)",
                                                   "S::operator<<", "S::operator,", "operator new"));
}

TEST_F(Files, APathMatchesThroughItsLinks) {
    const fs::path app = fs::canonical(write("usr/bin/app-1", ""));
    fs::create_symlink("usr/bin", root / "bin");
    fs::create_symlink("/bin/app-1", root / "usr/bin/absolute");
    fs::create_symlink("app-1", root / "usr/bin/app");
    fs::create_symlink("loop", root / "loop");
    const auto matches = [&](const std::string& glob, KernelFacts facts) {
        facts.uid = geteuid();
        const std::vector<Policy> policies{{.match = {{glob}}}};
        const Decision decision = decide(policies, facts);
        return decision.policy && decision.doubt.empty();
    };
    for (const char* glob : {"/bin/app", "/bin/app-*", "//usr/./bin/../bin/app-1"})
        EXPECT_TRUE(matches(root.string() + glob, {.exe = app})) << glob;
    EXPECT_TRUE(matches("/bin/absolute", {.exe = "/usr/bin/app-1", .root = root}));
    EXPECT_FALSE(matches(root / "bin/other", {.exe = app}));
    EXPECT_FALSE(matches(root / "loop/app", {.exe = app}));

    if (geteuid() == 0)
        ASSERT_EQ(lchown((root / "bin").c_str(), 7, 7), 0);
    EXPECT_THAT(decide({{.match = {{root / "bin/app"}}}}, {.exe = app, .uid = 54321}).doubt,
                HasSubstr("belongs to another user"));
}

TEST_F(Files, AUnitMatchesByItsAlias) {
    fs::create_directories(root / "etc/systemd/system");
    fs::create_symlink("/lib/systemd/system/mariadb.service", root / "etc/systemd/system/mysql.service");
    const std::vector<Policy> policies{{.match = {.unit = {"mysql.service"}}}};
    EXPECT_TRUE(decide(policies, {.unit = "mariadb.service"}, root).policy);
    EXPECT_FALSE(decide(policies, {.unit = "other.service"}, root).policy);
    EXPECT_FALSE(decide(policies, {}, root).policy);
}

TEST_F(Files, AContainerMatchesByItsNameItsImageOrItsCgroup) {
    const auto decided = [&](const std::string& line, const KernelFacts& facts) {
        const std::vector<Policy> policies{{.match = policy("match." + line).match}};
        const Decision decision = decide(policies, facts);
        return !decision.policy ? "no" : decision.doubt.empty() ? "yes" : "doubt";
    };
    const auto of = [](const std::string& image) {
        return KernelFacts{.cgroup = "/machine.slice/libpod-1.scope",
                           .container = Container{"shop/db-0/db", image}};
    };
    for (const char* image : {"docker.io/library/redis:7", "redis:7", "redis:7@sha256:12"}) {
        for (const char* line :
             {"image = 'redis'", "image = 'redis:7*'", "image = 'docker.io/library/redis:7'",
              "container = 'shop/*'", "cgroup = '/machine.slice/'", "cgroup = '*/libpod-*'"})
            EXPECT_STREQ(decided(line, of(image)), "yes") << line << image;
        for (const char* line :
             {"image = 'redis:6'", "image = 'red'", "container = 'db'", "cgroup = '/machine'"})
            EXPECT_STREQ(decided(line, of(image)), "no") << line << image;
    }
    EXPECT_STREQ(decided("image = 'redis'", of("example.org:5000/redis:7")), "no");
    EXPECT_STREQ(decided("image = 'example.org:5000/redis'", of("example.org:5000/redis:7")), "yes");
    EXPECT_STREQ(decided("container = '*'", {}), "no");
    EXPECT_STREQ(decided("image = '*'", {}), "no");
    EXPECT_STREQ(decided("image = 'redis'", {.container = Container{.is_undescribed = true}}), "doubt");
    for (const char* line :
         {"image = 'docker://redis'", "container = '/web'", "container = 'a b'", "image = []",
          "cgroup = 'machine.slice'", "cgroup = '/sys/fs/cgroup/machine.slice'"})
        EXPECT_THROW(policy(std::string("match.") + line), Error) << line;
}

TEST_F(Files, AFleetIsNamedWithoutItsPassword) {
    const std::pair<std::string, std::string> cases[] = {
        {"postgresql://db", "postgresql://db"},
        {"postgres://halo:se,c%40r:et=@a:1,[::1]:2/halo", "postgres://halo@a:1,[::1]:2/halo"},
        {"postgresql://:secret@db/halo", "postgresql://db/halo"},
        {"postgresql://db/halo?sslmode=require&pass%77ord=secret", "postgresql://db/halo"},
    };
    for (const auto& [url, server] : cases) {
        const fs::path file = write("etc/halod.toml", fmt::format("[fleet]\nurl = '{}'", url));
        EXPECT_THAT(load().fleet, FieldsAre(url, server, true, false, testing::IsEmpty()));
        EXPECT_THAT(private_config({"fleet.url=" + url}).fleet,
                    FieldsAre(url, server, true, false, testing::IsEmpty()));
        EXPECT_THAT(describe(read_settings(file, Source::DaemonFile), Source::DaemonFile),
                    testing::Contains(FieldsAre("fleet.url", server)));
    }
    EXPECT_EQ(load({"fleet.url=''"}).fleet.url, "");
}

TEST_F(Files, CompileHostsAreNamedByWholeKeys) {
    const std::string key(64, 'a');
    write("etc/halod.toml",
          fmt::format("[fleet]\ncompilers = ['{}', '{}']\ncompile = true\nprofiles = false\n"
                      "url = 'postgresql://db'",
                      key, std::string(64, 'A')));
    EXPECT_THAT(load().fleet,
                FieldsAre("postgresql://db", "postgresql://db", false, true, ElementsAre(key, key)));
    for (const std::string& wrong :
         {key.substr(1), key + "a", "g" + key.substr(1), std::string("builder-1")}) {
        write("etc/halod.toml", fmt::format("fleet.compilers = '{}'", wrong));
        EXPECT_THAT(load().errors, ElementsAre(FieldsAre(testing::_, HasSubstr("64 hexadecimal digits"))));
    }
}

TEST_F(Files, NoRefusalQuotesAPassword) {
    const auto is_discreet = AllOf(Not(HasSubstr("sec")), Not(HasSubstr("ret")));
    for (const std::string url :
         {"host=db password=secret", "postgresql://halo:sec@ret@db", "postgresql://halo:sec/ret@db",
          "postgresql://halo:sec?ret@db", "postgresql://halo:secret/halo", "halo:secret@db",
          "postgresql://db/halo&password=secret", "postgresql://db?password=sec@ret",
          "postgresql://halo:sec ret@db"}) {
        write("etc/halod.toml", fmt::format("fleet.url = '{}'", url));
        EXPECT_THAT(load().errors,
                    ElementsAre(FieldsAre(testing::_, AllOf(HasSubstr("expected a URL"), is_discreet))));
        EXPECT_THAT([&] { private_config({"fleet.url=" + url}); }, ThrowsMessage<Error>(is_discreet));
    }
    for (const char* text : {"url = postgresql://halo:secret@db", "url = \"postgresql://halo:secret@db",
                             "url = \"postgresql://halo:sec\\qret@db\"", "url = 'host=db\nPassword=secret'",
                             "url = ['postgresql://halo:secret@db']", "ulr = 'postgresql://halo:secret@db'",
                             "password = 'secret'", "postgresql://halo:secret@db"}) {
        write("etc/halod.toml", std::string("[fleet]\n") + text);
        EXPECT_THAT(load().errors,
                    ElementsAre(FieldsAre(testing::_, AllOf(HasSubstr("halod.toml:2"), is_discreet))));
    }
    for (const char* text : {"postgresql://halo:secret@db", "fleet.url:postgresql://halo:secret@db?a=b"})
        EXPECT_THAT([&] { private_config({text}); }, ThrowsMessage<Error>(is_discreet));
}

TuneSettings tune_with(const std::string& text) {
    return private_config({text}).policies.at(0).tune;
}

TEST(Overrides, RunHasItsOwnDefaultsAndMatchesEverything) {
    const Config config = private_config({});
    EXPECT_EQ(config.budget.cpu, 1);
    EXPECT_EQ(decide(config.policies, {.exe = "/any"}).policy->tune.max_slowdown, 0.25);
}

TEST(Overrides, QuotesAreOptional) {
    for (const std::string value : {"5%", "\"5%\"", "'5 %'", " 5%"})
        EXPECT_EQ(tune_with("tune.max_slowdown=" + value).max_slowdown, 0.05) << value;
    for (const std::string value : {"false", "\"false\""})
        EXPECT_FALSE(tune_with("tune.specialize=" + value).specialize) << value;
    for (const std::string value : {"a*,f(int, long)", "[a*, f(int, long)]", "['a*', \"f(int, long)\"]"})
        EXPECT_THAT(tune_with("tune.exclude=" + value).exclude, ElementsAre("a*", "f(int, long)")) << value;
    EXPECT_THAT(tune_with("tune.exclude=[ab]*").exclude, ElementsAre("[ab]*"));
    EXPECT_THAT(tune_with("tune.exclude=[]").exclude, IsEmpty());
}

TEST(Overrides, WrongOnesAreRefused) {
    for (const char* text : {"", "tune.mode", "=1", "tune.=1", "tune.mode=", "mode=off", "budget.memory=512"})
        EXPECT_THAT([&] { tune_with(text); }, ThrowsMessage<Error>(HasSubstr("--set"))) << text;
}

TEST(Matching, AllGivenKeysMustHold) {
    const std::vector<Policy> policies{{.match = {{"/opt/*"}, {"*"}, {"root", "7"}}}};
    EXPECT_TRUE(decide(policies, {"/opt/a/b", "a.service", 0}).policy);
    EXPECT_TRUE(decide(policies, {"/opt/a", "a.service", 7}).policy);
    EXPECT_FALSE(decide(policies, {"/usr/a", "a.service", 0}).policy);
    EXPECT_FALSE(decide(policies, {"/opt/a", "", 0}).policy);
    EXPECT_FALSE(decide(policies, {"/opt/a", "a.service", 8}).policy);
}

TEST(Matching, AUserWithNoNameIsRuledOutOnlyByWhatIsKnown) {
    const auto doubt = [](const std::string& user, uid_t uid) {
        return decide({{.match = {.user = {user}}}, {}}, {.exe = "/a", .uid = uid}).doubt;
    };
    for (const char* user : {"root", "7", "1*"})
        EXPECT_EQ(doubt(user, 54321), "") << user;
    for (const char* user : {"someone-in-ldap", "www-*"}) {
        EXPECT_THAT(doubt(user, 54321), HasSubstr("look-up of user 54321")) << user;
        EXPECT_EQ(doubt(user, 0), "") << user;
    }
}

TEST(Matching, UnitIsTheOneThatSystemdNamed) {
    EXPECT_EQ(unit_of("0::/system.slice/app.service\n"), "app.service");
    EXPECT_EQ(unit_of("0::/system.slice/system-a.slice/a@1.service/x.slice/db.service\n"), "a@1.service");
    EXPECT_EQ(unit_of("0::/user.slice/user-7.slice/user@7.service/system.slice/db.service\n"),
              "user@7.service");
    EXPECT_EQ(unit_of("2:cpu:/db.service\n1:name=systemd:/system.slice/_cpu.service\n0::/\n"), "cpu.service");
    EXPECT_EQ(unit_of("1:name=systemd:/\n0::/system.slice/app.service\n"), "app.service");
    EXPECT_EQ(unit_of("0::/docker/db.service\n"), "");
    EXPECT_EQ(unit_of("0::/../db.service\n"), "");
    EXPECT_EQ(unit_of("0::/\n"), "");
}

TEST_F(Files, FactsSurviveAnUpgradeButNotAForgedName) {
    write("1/status", "Name:\tx\\nUid:\t5\t5\nUid:\t1000\t0\t0\t0\n");
    write("1/cgroup", "0::/system.slice/app.service\n");
    fs::create_symlink(root / "app (deleted)", root / "1/exe");
    const auto facts = kernel_facts(1, root);
    EXPECT_EQ(facts.exe, root / "app");
    EXPECT_EQ(facts.unit, "app.service");
    EXPECT_EQ(facts.uid, 0);

    write("app (deleted)", "");
    EXPECT_EQ(kernel_facts(1, root).exe, root / "app (deleted)");
    EXPECT_THROW(kernel_facts(2, root), Error);
    EXPECT_EQ(kernel_facts(getpid()).exe, fs::read_symlink("/proc/self/exe"));
}

} // namespace
} // namespace halo
