// halo-cc stands in for clang in any build.

#include "tests/system/shell.hpp"

#include <fmt/core.h>

namespace halo {
namespace {

using testing::HasSubstr;
using testing::Not;

class Driver : public ShellTest {
protected:
    Driver() {
        sh("echo 'int sum(int n) { int s = 0; while (n) s += 1000 / n--; return s; }' > sum.h;"
           "printf '#include \"sum.h\"\\nint main(int n, char** v) { return sum(n) != 1000 || !v; }\\n' > "
           "a.c");
    }

    std::string sections(const std::string& file) { return sh("readelf -SW " + file); }

    void expect_tunable(const std::string& program) {
        EXPECT_THAT(sections(program), testing::AllOf(HasSubstr(".halo.ir"), HasSubstr(".halo.rt")));
        sh("./" + program);
    }

    /// Compares the status and output with clang's, but for the names of the configuration files.
    void expect_like_clang(const std::string& arguments) {
        const auto outcome = [&](const char* compiler) {
            return sh(fmt::format("({} {} 2>&1 || echo status $?) | grep -v '^Configuration file' || true",
                                  compiler, arguments));
        };
        EXPECT_EQ(outcome("halo-cc"), outcome("clang-22")) << arguments;
    }
};

TEST_F(Driver, SaysWhatClangSays) {
    for (const char* arguments :
         {"", "--version", "-v", "-dumpversion", "-dumpmachine", "-print-file-name=libc.so", "-Werror -E a.c",
          "-Werror -dM -E -x c /dev/null", "-Werror -M a.c", "-Werror -fsyntax-only a.c", "missing.c",
          "@missing", "--no-such-option a.c", "-Werror -O2 -c a.c -o /dev/null",
          "-Werror -O2 a.c -o /dev/null"})
        expect_like_clang(arguments);
}

TEST_F(Driver, CompilesAndLinksInStepsWithoutWarnings) {
    EXPECT_EQ(sh("halo-cc -Werror -O2 -MD -c a.c; halo-cc -Werror a.o -o app"), "");
    EXPECT_THAT(read("a.d"), testing::MatchesRegex("a.o: a.c sum.h\n"));
    expect_tunable("app");
}

TEST_F(Driver, GoesThroughAssembly) {
    EXPECT_EQ(sh("halo-cc -Werror -O2 -g -S a.c; halo-cc -Werror -c a.s; halo-cc a.o -o app"), "");
    expect_tunable("app");
    sh("halo-cc -O2 -save-temps a.c -o saved");
    expect_tunable("saved");
}

TEST_F(Driver, GoesThroughBitcode) {
    sh("halo-cc -O2 -emit-llvm -c a.c; halo-cc -O2 a.bc -o app");
    expect_tunable("app");
}

TEST_F(Driver, ReadsStandardInput) {
    sh("halo-cc -Werror -O2 -x c - -o app < a.c; halo-c++ -Werror -O2 -x c++ - -o app++ < a.c");
    expect_tunable("app");
    expect_tunable("app++");
}

TEST_F(Driver, ReadsResponseFiles) {
    sh("echo '-O2 a.c' > inner; echo \"@inner -o 'an app'\" > outer; halo-cc @outer");
    expect_tunable("'an app'");
    sh("echo '-fno-halo @inner' > off; halo-cc @off -o plain");
    EXPECT_THAT(sections("plain"), Not(HasSubstr(".halo")));
}

TEST_F(Driver, LastSwitchWins) {
    sh("halo-cc -fhalo -fno-halo -O2 a.c -o off; clang-22 -O2 a.c -o plain; cmp off plain");
    sh("halo-cc -fno-halo -fhalo -O2 a.c -o on");
    expect_tunable("on");
}

TEST_F(Driver, PrecompilesHeaders) {
    sh("halo-cc -Werror -O2 sum.h -o one.pch; halo-cc -Werror -O2 -x c-header sum.h -o two.pch;"
       "cp sum.h sum.hxx; halo-c++ -Werror -O2 sum.hxx -o three.pch;"
       "sed 1d a.c > b.c; halo-cc -Werror -O2 -include-pch one.pch b.c -o app");
    expect_tunable("app");
}

TEST_F(Driver, HeaderAsTheValueOfAnOptionIsNoInput) {
    sh("touch empty.h");
    for (const char* option : {"-include", "-imacros", "--include", "-MD -MT"}) {
        sh(fmt::format("halo-cc -O2 {} empty.h a.c -o app", option));
        expect_tunable("app");
    }
}

TEST_F(Driver, LeavesTheRuntimeOutOfAPartialLink) {
    sh("halo-cc -O2 -c a.c");
    for (const char* option :
         {"-r", "-no-pie -Wl,-r", "-no-pie -Wl,-O1,--relocatable", "-no-pie -Xlinker -r"}) {
        sh(fmt::format("halo-cc -nostdlib {} a.o -o part.o; halo-cc part.o -o app", option));
        expect_tunable("app");
    }
}

TEST_F(Driver, TakesItsOwnRuntimeWithEachLinker) {
    sh("echo 'not an object' > runtime.o");
    for (const char* linker : {"bfd", "gold", "lld"}) {
        sh(fmt::format("halo-cc -O2 -L. -fuse-ld={} -Wl,--fatal-warnings a.c -o app", linker));
        expect_tunable("app");
    }
    EXPECT_EQ(sh("halo-cc -O2 -static a.c -o app"), "");
}

TEST_F(Driver, LinksWithoutTheCLibrary) {
    sh(R"sh(echo 'void _start(void) { __asm__("syscall" : : "a"(60), "D"(sum(1) != 1000)); }' > start.c)sh");
    sh("halo-cc -O2 -nostdlib -static -include sum.h start.c -o app");
    expect_tunable("app");
}

TEST_F(Driver, BuildsForOtherTargetsAsClangDoes) {
    for (const char* target : {"-m32", "-mx32", "--target=aarch64_be-linux-gnu", "--target=riscv64-linux-gnu",
                               "-target i686-linux-gnu"})
        sh(fmt::format(
            "for cc in halo-cc clang-22; do $cc {} -O2 -shared -nostdlib -fuse-ld=lld a.c -o $cc.so;"
            "done; cmp halo-cc.so clang-22.so",
            target));
    sh("halo-cc -m32 -m64 --target=x86_64-linux-gnu -O2 a.c -o app");
    expect_tunable("app");
}

TEST_F(Driver, WorksWithSanitizersAndCoverage) {
    for (const char* flag :
         {"-fsanitize=address", "-fsanitize=undefined", "--coverage", "-fprofile-generate", "-pg"})
        sh(fmt::format("halo-cc -O1 {} a.c -o app; ASAN_OPTIONS=detect_leaks=0 ./app", flag));
    // New code would lack the checks.
    sh("halo-cc -O1 -fsanitize=address -c a.c");
    EXPECT_THAT(sections("a.o"), Not(HasSubstr(".halo")));
}

TEST_F(Driver, TwoBuildsGiveIdenticalFiles) {
    sh("for d in one two; do mkdir $d; (cd $d; halo-c++ -O2 -c \"$P/long_loop.cpp\" \"$P/exceptions.cpp\";"
       "halo-cc -O2 -g -ffile-prefix-map=$PWD=. ../a.c -o app); done; diff -r one two");
}

TEST_F(Driver, AGatedLoopGainsNoDivision) {
    sh("halo-cc -O2 -S \"$P/../differential/programs/remainders.c\"");
    EXPECT_THAT(read("remainders.s"), AllOf(HasSubstr("main.loop"), Not(HasSubstr("\tdiv"))));
}

TEST_F(Driver, GatesTheLoopsThatOnlyTheWorldEnds) {
    for (const char* flags : {"-O1", "-O2", "-O3 -D_FORTIFY_SOURCE=2"}) {
        sh(fmt::format("halo-cc {} -c \"$P/serving.c\"", flags));
        EXPECT_EQ(sh(R"(nm serving.o | sed -n 's/.* \([a-z_]*\)\.loop$/\1/p' | grep -vx main | sort)"),
                  sh("grep -o 'serves_[a-z_]*' \"$P/serving.c\" | sort -u"))
            << flags;
    }
}

TEST_F(Driver, ARecursionKeepsItsFrames) {
    const auto frames = [&](const char* compiler) {
        return sh(fmt::format(
            "{} -O2 -fno-inline -fstack-usage -c \"$P/recursive.c\"; grep -o recursive.c:.* recursive.su "
            "| grep -v -e halo -e :main",
            compiler));
    };
    EXPECT_THAT(frames("clang-22"), AllOf(HasSubstr("direct"), HasSubstr("there"), HasSubstr("across")));
    EXPECT_EQ(frames("halo-cc"), frames("clang-22"));
}

TEST_F(Driver, RebuildsADebianPackageThatWasWrittenForGcc) {
    sh(R"(mkdir -p p/debian; cd p
          echo 'struct Shape { Shape(); virtual int area() = 0; }; Shape::Shape() {}
                extern "C" int sum(int n) { int unused, s = 0; while (n) s += 1000 / n--; return s; }' > shape.cpp
          printf 'shape (1) unstable; urgency=low\n\n  * New.\n\n -- A <a@localhost>  Mon, 01 Jan 2024 00:00:00 +0000\n' > debian/changelog
          printf 'Source: shape\nMaintainer: A <a@localhost>\nBuild-Depends: debhelper-compat (= 13)\n\n' > debian/control
          printf 'Package: libshape1\nArchitecture: any\nDescription: shapes\n' >> debian/control
          printf 'all:\n\tg++ $(CXXFLAGS) -Wall -Werror -fprofile-use -fPIC -shared -Wl,-soname,libshape.so.1 shape.cpp -o libshape.so.1' > Makefile
          printf '#!/usr/bin/make -f\n%%:\n\tdh $@\n' | install /dev/stdin debian/rules
          echo libshape.so.1 usr/lib > debian/install
          printf 'libshape.so.1 libshape1 #MINVER#\n _ZN5ShapeC1Ev@Base 1\n sum@Base 1\n' > debian/libshape1.symbols
          halo-buildpackage; test -f ../libshape1-dbgsym_1+halo1_amd64.deb; dpkg-deb -x ../libshape1_1+halo1_amd64.deb ../out)");
    EXPECT_THAT(sh("haloctl doctor out/usr/lib/libshape.so.1"), HasSubstr("intact, from 1 source file"));
    EXPECT_THAT(
        sh("cd p; echo ' _ZN5Shape4turnEv@Base 1' >> debian/libshape1.symbols; ! halo-buildpackage 2>&1"),
        HasSubstr("dh_makeshlibs: error"));
}

TEST_F(Driver, KeepsTheMarksOfControlFlowProtection) {
    sh("halo-cc -O2 -fcf-protection -fPIC -shared -nostdlib -Wl,-z,cet-report=error -x c sum.h -o sum.so");
    EXPECT_THAT(sh("readelf -n sum.so"), HasSubstr("IBT, SHSTK"));
    EXPECT_THAT(sh("objdump --disassemble=sum sum.so"),
                testing::ContainsRegex("<sum>:\n[^\n]*endbr64.*__halo_divert"));
}

TEST_F(Driver, RoomGrowsWithTheProgramAndCommitsNoMemory) {
    sh("for i in $(seq 3000); do echo \"int f$i(int a, int b) { return a / b * $i % (a ^ b) + b / a; }\"; "
       "done > "
       "large.c; echo 'int system(char*); int main(void) { return system(\"grep VmData "
       "/proc/$PPID/status\"); }' "
       "> main.c; halo-cc -c large.c main.c; halo-cc main.o -o small; halo-cc main.o large.o -o large");
    const auto room = [&](const char* program) {
        return std::stol(sh(fmt::format("size -A {} | awk '/halo_room/ {{ print $2 }}'", program)));
    };
    EXPECT_GT(room("large"), 2 * room("small"));
    EXPECT_LT(std::stol(sh("./large | awk '{ print $2 }'")), 1024);
}

TEST_F(Driver, AddsNoSystemCallOrLibrary) {
    sh("halo-cc -O2 a.c -o with; clang-22 -O2 a.c -o without");
    const auto trace = [&](const char* program) {
        return sh(
            fmt::format("strace -o trace ./{0}; cut -d'(' -f1 trace; readelf -d {0} | grep NEEDED", program));
    };
    EXPECT_EQ(trace("with"), trace("without"));
}

} // namespace
} // namespace halo
