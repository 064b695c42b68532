// However a program is built, it is tuned and its names keep their meaning.

#include "tests/system/fixture.hpp"

namespace halo {
namespace {

/// Builds tests/programs/files.
class Build : public SystemTest {
protected:
    /// `link` finds the objects main.o, left.o, right.o and library.o.
    void build_objects(const std::string& flags, const std::string& link) {
        ASSERT_EQ(
            build(fmt::format("for f in main left right library; do $CC {} -c \"$P/files/$f.c\"; done; {}",
                              flags, link)),
            0);
    }

    void expect_tuned_with(const std::string& flags, const std::string& link_flags = "") {
        build_objects(flags, fmt::format("$CC {} {} main.o left.o right.o library.o $SUBJECT -o app", flags,
                                         link_flags));
        expect_tuned(all);
    }

    /// The library's code may be in a section of its own, or in that of its caller.
    void expect_both_modules_tuned() {
        start();
        wait_for_winner(all);
        EXPECT_EQ(finish(), 0);
    }

    /// Has `commands` build tests/programs/project in a folder of that name, and leave `app` above it.
    void expect_project_tuned(const std::string& commands) {
        build_objects("-O1", "$CC main.o left.o right.o library.o $SUBJECT -o app");
        sh("rm app; cp \"$P/subject.h\" .; cp -r \"$P/project\" .; cp \"$P\"/files/* project; cd project;"
           "export CC=halo-cc CXX=halo-c++;" +
           commands);
        expect_both_modules_tuned();
    }

    const Sites all{0, 1, 2, 3};
};

TEST_F(Build, StrippedWithArchiveAndSharedLibrary) {
    build_objects("-O2 -g -fPIC", "ar rc libsides.a left.o right.o; $CC -shared library.o -o libfiles.so;"
                                  "$CC main.o $SUBJECT -L. -lsides -lfiles -Wl,-rpath,.,-z,lazy -o app;"
                                  "strip app libfiles.so");
    expect_both_modules_tuned();
}

TEST_F(Build, SplitFromItsIrWhichIsKnownByItsHash) {
    build_objects("-O2 -g -fPIC", "[ $CC = clang-22 ] || CC=\"$CC -fhalo-split\";"
                                  "$CC -fuse-ld=lld -shared library.o -o libfiles.so;"
                                  "$CC main.o left.o right.o $SUBJECT -L. -lfiles -Wl,-rpath,. -o app");
    sh("strip app; halo-split app libfiles.so; halo-split app; strip libfiles.so; ! grep HLIR app "
       "libfiles.so;"
       "mkdir .debug; mv libfiles.so.halo .debug; mv app.halo kept; sed s/HLIR/HLIr/ kept > app.halo");
    start();
    EXPECT_THAT(wait_for_reason(), testing::HasSubstr("app.halo is damaged or from another build"));
    EXPECT_FALSE(runs_new_code());
    sh("mv kept app.halo; haloctl --state state doctor app");
    wait_for_winner(all);
    EXPECT_EQ(finish(), 0);
}

TEST_F(Build, ASplitThatCannotBeMadeChangesNothing) {
    build_file("divide.c");
    sh("cp app before; halo-cc -O2 -c \"$P/divide.c\"; halo-cc -fhalo-split -fuse-ld=gold divide.o subject.o "
       "-o gold");
    for (const auto& [file, complaint] : {std::pair("app", "link it with -fhalo-split"),
                                          {"gold", "by GNU ld or lld"},
                                          {"plain/app", "has no IR"},
                                          {"divide.o", "not a program"},
                                          {"board", "not a program"},
                                          {"absent", "not a file"}})
        EXPECT_THAT(sh(fmt::format("! halo-split {} 2>&1", file)), testing::HasSubstr(complaint));
    EXPECT_EQ(status_of("cmp app before; test ! -e app.halo"), 0);
}

TEST_F(Build, NotPositionIndependentWithSharedLibrary) {
    build_objects("-O3 -fno-pic", "$CC -O3 -fPIC -shared \"$P/files/library.c\" -o libfiles.so;"
                                  "$CC -no-pie main.o left.o right.o $SUBJECT ./libfiles.so -o app");
    expect_both_modules_tuned();
}

TEST_F(Build, LibraryThatIsLoadedAgainInATrialAndWithAWinner) {
    build("$CC -O2 -fPIC -shared \"$P/files/library.c\" -o libfiles.so;"
          "$CC -O2 -rdynamic \"$P/files/loader.c\" $SUBJECT -o app");
    start();
    wait_for("the first new code", [&] { return runs_new_code(3); });
    enter_phase(2);
    wait_for_winner({3});
    control("resume");
    board->phase = 1;
    wait_for_rounds();
    wait_for_winner({3});
    EXPECT_EQ(finish(), 0);
}

TEST_F(Build, StaticAndOptimizedForSize) {
    expect_tuned_with("-Os", "-static");
}

TEST_F(Build, Unoptimized) {
    expect_tuned_with("-O0 -g");
}

TEST_F(Build, LightlyOptimizedAndLinkedByGold) {
    expect_tuned_with("-O1", "-fuse-ld=gold");
}

TEST_F(Build, FromAssemblyStandardInputAndAResponseFile) {
    build(
        "cp -r \"$P/files\" \"$P/subject.h\" .; $CC -Werror -O2 -S files/main.c;"
        "$CC -Werror -O2 -E files/left.c > left.i; $CC -Werror -O2 -MD -Ifiles -c -x c - -o right.o < "
        "files/right.c;"
        "echo -O2 main.s left.i right.o files/library.c $SUBJECT -o app > arguments; $CC -Werror @arguments");
    expect_tuned(all);
}

TEST_F(Build, Make) {
    expect_project_tuned(
        "make CFLAGS='-O2 -fPIC' main.o left.o right.o library.o; $CC -shared library.o -o ../lib.so;"
        "make main LDLIBS=\"left.o right.o ../subject.o $PWD/../lib.so\"; mv main ../app");
}

TEST_F(Build, AutoconfAndLibtool) {
    expect_project_tuned(
        "autoreconf -i; ./configure --prefix=\"$PWD/prefix\"; make install; cp prefix/bin/app ..");
}

TEST_F(Build, CMake) {
    expect_project_tuned("'" CMAKE
                         "' -G Ninja -B build -DCMAKE_BUILD_TYPE=Release; ninja -C build; cp build/app ..");
}

TEST_F(Build, Meson) {
    expect_project_tuned("meson setup build; ninja -C build; ln -s project/build/app ..");
}

// An upgrade replaces the driver, and ccache then keeps none of its objects. Those that make keeps still
// link.
TEST_F(Build, CcacheBeforeAndAfterAnUpgrade) {
    build_objects("-O2", "$CC main.o left.o right.o library.o $SUBJECT -o app");
    sh("'" CMAKE "' --install '" BUILD_DIRECTORY "/shim' --prefix prefix");
    const auto compile = [&](const char* file) {
        return sh(fmt::format("rm -f stats {0}.o; CCACHE_DIR=$PWD/cache CCACHE_STATSLOG=stats "
                              "ccache prefix/bin/halo-cc -fhalo -O2 -c \"$P/files/{0}.c\"; cat stats",
                              file));
    };
    for (const char* file : {"left", "right"}) {
        compile(file);
        EXPECT_THAT(compile(file), testing::HasSubstr("cache_hit"));
    }
    sh("touch -d tomorrow prefix/bin/halo-cc");
    EXPECT_THAT(compile("left"), testing::Not(testing::HasSubstr("cache_hit")));
    sh("prefix/bin/halo-cc main.o left.o right.o library.o subject.o -o app");
    expect_tuned(all);
}

TEST_F(Build, GarbageCollectedAndHidden) {
    expect_tuned_with("-O2 -DWITH_DEAD_CODE -ffunction-sections -fdata-sections -fvisibility=hidden",
                      "-Wl,--gc-sections");
}

TEST_F(Build, GarbageCollectedAndFoldedByLld) {
    expect_tuned_with("-O2 -DWITH_DEAD_CODE -ffunction-sections -fdata-sections",
                      "-fuse-ld=lld -Wl,--gc-sections,--icf=all");
}

TEST_F(Build, PartialLinkBesideOtherCompilersObjects) {
    build_objects("-O2", "$CC -r left.o right.o -o sides.o; ld -r sides.o main.o -o most.o;"
                         "gcc -O2 -c \"$P/files/library.c\"; $CC most.o library.o $SUBJECT -o app");
    expect_tuned({0, 1, 2});
}

TEST_F(Build, LinkTimeOptimized) {
    expect_tuned_with("-O2 -flto", "-fuse-ld=lld");
}

TEST_F(Build, ThinLinkTimeOptimized) {
    expect_tuned_with("-O2 -flto=thin", "-fuse-ld=lld");
}

TEST_F(Build, Hardened) {
    expect_tuned_with(fmt::format("-g -O2 -fstack-protector-strong -fstack-clash-protection {} -fno-plt "
                                  "-Wformat -Werror=format-security -D_FORTIFY_SOURCE=2",
                                  branch_protection),
                      "-Wl,-z,relro,-z,now,--as-needed");
}

TEST_F(Build, InstalledElsewhere) {
    sh("'" CMAKE "' --install '" BUILD_DIRECTORY "/shim' --prefix first;"
       "for part in worker search halod haloctl; do '" CMAKE "' --install '" BUILD_DIRECTORY
       "'/daemon/$part --prefix first; done; mv first 'moved prefix'");
    build_file("divide.c");
    EXPECT_THAT(sh("'moved prefix/bin/halo-cc' -v -O2 \"$P/divide.c\" subject.o -o app"),
                testing::Not(testing::HasSubstr(BUILD_DIRECTORY)));
    start("./app", "", "'moved prefix/bin/haloctl'");
    EXPECT_EQ(std::filesystem::read_symlink(fmt::format("/proc/{}/exe", status().pid)),
              directory / "moved prefix/lib/halo/halod");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
