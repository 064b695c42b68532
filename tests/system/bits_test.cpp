// New code keeps the build's choices and flags, and a function is declined where they are not known.

#include "base/descriptor.hpp"
#include "model/job.hpp"
#include "tests/system/fixture.hpp"

namespace halo {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Runs the worker alone, on a function `work` that is built from a few lines.
class Choices : public ShellTest {
protected:
    /// `other` is a second file.
    JobResult instrument(const std::string& source, const std::string& flags = "",
                         const std::string& other = "") {
        write("work.c", "#include <math.h>\n" + source + "\nint main(void) {}\n");
        write("other.c", "#include <math.h>\n" + other);
        sh(fmt::format("halo-cc -O2 -w -rdynamic work.c {} {} -lm -o app", other.empty() ? "" : "other.c",
                       flags));
        job_ = {.kind = JobKind::Instrument,
                .section = {.root = std::stoull(sh("nm app | grep ' T work$'"), nullptr, 16)}};
        return run();
    }

    std::string reason(const std::string& source, const std::string& flags = "",
                       const std::string& other = "") {
        return instrument(source, flags, other).error;
    }

    std::string assembly_reason(const std::string& statement) {
        return reason("long work(long a, long b, long* p) { long c = 0; " + statement + "; return a + c; }");
    }

    /// Disassembles the optimised version, for a profile in which every block ran alike.
    std::string optimised(const std::string& source, const std::string& flags = "",
                          const std::string& other = "") {
        const JobResult counting = instrument(source, flags, other);
        EXPECT_EQ(counting.error, "");
        std::string counters(counting.image.value_or(Image()).counters_size, '\0');
        for (std::size_t byte = 2; byte < counters.size(); byte += sizeof(std::uint64_t))
            counters[byte] = 1;
        job_.kind = JobKind::Optimise;
        job_.section.profile = {.members = counting.members, .counters = counters};
        job_.configuration = {{"constants", 0}};
        const JobResult result = run();
        EXPECT_EQ(result.error, "");
        const Image image = result.image.value_or(Image());
        std::string code;
        for (const DebugInfo::Symbol& symbol : image.debug.symbols)
            code += image.bytes.substr(symbol.start, symbol.size);
        write("code", code);
        return sh("objdump -D -b binary -m i386:x86-64 --no-show-raw-insn code");
    }

private:
    void write(const std::string& name, const std::string& content) {
        Descriptor::open(directory / name, O_WRONLY | O_TRUNC | O_CREAT).write_all(content);
    }

    JobResult run() {
        write("job", encode(job_));
        return decode<JobResult>(
            sh(fmt::format("{0}/halo-worker < job 3< app 4< {0}/harness.bc", BUILD_DIRECTORY "/lib/halo")));
    }

    Job job_;
};

TEST_F(Choices, SignOfZero) {
    const auto peak = [](const char* element) {
        return fmt::format("double work(double* p, int n) {{ double m = 0;"
                           "for (int i = 0; i < n; ++i) m = fmax(m, {}); return m; }}",
                           element);
    };
    EXPECT_THAT(reason(peak("p[i]")), HasSubstr("sign of zero"));
    EXPECT_EQ(reason(peak("fabs(p[i])")), "");
    EXPECT_EQ(reason("double work(double x) { return fmin(fmax(x, 0), 1); }"), "");
    // These call libm.
    EXPECT_THAT(reason("long double work(long double x) { return fminl(x, 0); }"), HasSubstr("sign of zero"));
    EXPECT_THAT(reason("double work(double x) { return fmin(x, 0); }", "-Oz"), HasSubstr("sign of zero"));
    EXPECT_EQ(reason("long double work(long double x) { return fminl(x, 1); }"), "");
    EXPECT_THAT(reason("double work(double x) { return x + 1; }", "-fno-signed-zeros"),
                HasSubstr("results vary"));
}

TEST_F(Choices, LibmUnderLtoOrWithAVectorLibrary) {
    const std::string squares = "double raise_to(double, double);"
                                "void work(double* p, int n) { while (n--) p[n] = raise_to(p[n], 2); }";
    const std::string raise_to = "double raise_to(double x, double y) { return pow(x, y); }";
    EXPECT_EQ(reason(squares, "", raise_to), "");
    for (const char* lto : {"-flto -fuse-ld=lld", "-flto=thin -fuse-ld=lld"})
        EXPECT_THAT(reason(squares, lto, raise_to), HasSubstr("-flto"));

    const std::string sines = "void work(double* p, int n) { for (int i = 0; i < n; ++i) p[i] = sin(p[i]); }";
    EXPECT_EQ(reason(sines, "-flto -fuse-ld=lld"), "");
    EXPECT_THAT(reason(sines, "-fno-math-errno -fveclib=libmvec -static"), HasSubstr("vector library"));
}

// The worker is told of no slots here, so each stands as one that is interposed or has yet to be bound.
TEST_F(Choices, WhatLtoInlinedInALibraryPastTheLoader) {
    const std::string library = "-fPIC -shared -fuse-ld=lld ";
    const std::string squares =
        "double raise_to(double, double); double work(double x) { return raise_to(x, 2); }";
    const std::string raise_to = "double raise_to(double x, double y) { return pow(x, y); }";
    const std::string calls = "int next(int); int work(int x) { return 3 * next(x); }";
    const std::string next = "int next(int x) { return x + 1; }";
    EXPECT_EQ(reason(squares, library, raise_to), "");
    for (const char* lto : {"-flto", "-flto=thin"}) {
        EXPECT_THAT(reason(squares, library + lto, raise_to), HasSubstr("calls of libm"));
        EXPECT_THAT(reason(calls, library + lto, next), HasSubstr("interposed or not yet bound"));
        EXPECT_EQ(reason(calls, library + lto, "__attribute__((noinline)) " + next), "");
        EXPECT_EQ(reason(calls, library + lto + " -Wl,-Bsymbolic-functions", next), "");
    }
}

TEST_F(Choices, NarrowFloats) {
    // These need no library, which the machine may lack.
    EXPECT_THAT(reason("float work(__bf16* p) { return *p; }"), HasSubstr("16-bit floats"));
    EXPECT_THAT(reason("void work(_Float16* p, float x) { *p = x; }", "-mf16c"), HasSubstr("16-bit floats"));
}

TEST_F(Choices, AssemblyThatDeclaresAllItTouches) {
    for (const char* statement :
         {R"(asm("" : "+r"(a) :: "memory"))", R"(asm("mulq %2" : "+a"(a), "=d"(c) : "r"(b)))",
          R"c(asm volatile("lock; xaddq %0, 8(%1)" : "+r"(a) : "r"(p) : "memory"))c",
          R"(asm volatile("rdtsc" : "=a"(a), "=d"(c)))",
          R"(asm("movq %1, %0\n\taddq %2, %0" : "=&r"(c) : "r"(a), "r"(b)))"})
        EXPECT_EQ(assembly_reason(statement), "") << statement;
}

TEST_F(Choices, OtherAssembly) {
    for (const char* statement :
         {R"(asm volatile("vzeroupper"))", R"(asm volatile("ldmxcsr %0" :: "m"(*p)))",
          R"(asm volatile("pushq %0; popq %0" : "+r"(a)))", R"(asm volatile("xorl %%ecx, %%ecx" ::))",
          R"(asm volatile("incq %0" :: "r"(b)))", R"c(asm volatile("movq %0, (%1)" :: "r"(a), "r"(p)))c",
          R"(asm("mulq %1" : "+a"(a) : "r"(b)))",
          R"(asm("movq %1, %0; addq %2, %0" : "=r"(c) : "r"(a), "r"(b)))"})
        EXPECT_THAT(assembly_reason(statement), HasSubstr("inline assembly")) << statement;
}

TEST_F(Choices, UnknownFlagsAttributesAndIntrinsics) {
    const std::string plain = "int work(int a) { return a + 1; }";
    EXPECT_THAT(reason(plain, "-fsanitize=kcfi"), HasSubstr("the flag \"kcfi\""));
    EXPECT_THAT(reason(plain, "-fpatchable-function-entry=2"), HasSubstr("patchable-function-entry"));
    EXPECT_THAT(reason("__attribute__((optnone)) " + plain), HasSubstr("optnone"));
    EXPECT_THAT(reason("long work(void) { return __builtin_ia32_readeflags_u64(); }"),
                HasSubstr("llvm.x86.flags.read"));
}

TEST_F(Choices, CallerOfADeclinedFunctionIsRecompiled) {
    const std::string caller = "int step(int); int work(int n) { return step(n) * 3; }";
    EXPECT_EQ(instrument(caller, "", "int step(int n) { return n + 1; }").members.size(), 2);
    EXPECT_EQ(instrument(caller, "", R"(int step(int n) { asm("vzeroall"); return n + 1; })").members.size(),
              1);
}

TEST_F(Choices, HardeningIsKept) {
    const std::string calls = "int work(int (*f)(char*)) { char b[20000]; return f(b) + 1; }";
    const std::string plain = optimised(calls);
    for (const auto& [flag, sign] : {std::pair{"-fcf-protection", "endbr64"},
                                     {"-mretpoline", "pause"},
                                     {"-fstack-clash-protection", "sub +.0x1000,%rsp"},
                                     {"-mspeculative-load-hardening", "sar +.0x3f,"},
                                     {"-fzero-call-used-regs=all-gpr", "xor +%r9d,%r9d"}}) {
        EXPECT_THAT(plain, Not(ContainsRegex(sign)));
        EXPECT_THAT(optimised(calls, flag), ContainsRegex(sign));
    }
}

TEST_F(Choices, StackAlignmentAndRedZone) {
    const std::string calls = "int work(int (*f)(void)) { return f() + 1; }";
    const char* large_frame = "sub +.0x[def].,%rsp";
    EXPECT_THAT(optimised(calls), Not(ContainsRegex(large_frame)));
    EXPECT_THAT(optimised(calls, "-mstack-alignment=256"), ContainsRegex(large_frame));

    const std::string caller = "int spill(int); int work(int n) { return spill(n) + 1; }";
    const std::string body = "int spill(int n) { volatile int kept[4] = {n}; return kept[0]; }";
    const char* below_the_stack = "-0x[0-9a-f]+.%rsp";
    EXPECT_THAT(optimised(caller, "", body), ContainsRegex(below_the_stack));
    EXPECT_THAT(optimised(caller, "-mno-red-zone", body), Not(ContainsRegex(below_the_stack)));
}

TEST_F(Choices, CallerOfAWipeOfTheStack) {
    const std::string caller =
        "int mix(int); void after(int); int work(int n) { n = mix(n); after(n); return n; }";
    const std::string mix = "#include <string.h>\nchar kept[99]; int mix(int n) { return n * 3; }";
    EXPECT_THAT(reason(caller, "", mix + "void after(int n) { char b[n]; explicit_bzero(b, n); }"),
                HasSubstr("wipes the stack"));
    EXPECT_EQ(
        reason(caller, "", mix + "void after(int n) { char b[n]; explicit_bzero(b, n); kept[0] = *b; }"), "");
}

TEST_F(Choices, ConstantOfAProgramThatCallsMprotect) {
    const std::string caller =
        "int at(int); int work(int n) { for (int i = 0; i < n; ++i) n /= at(1); return n; }";
    const std::string table = "const int table[] = {0, 8}; int at(int i) { return table[i]; }";
    EXPECT_THAT(optimised(caller, "", table), Not(HasSubstr("div")));
    EXPECT_THAT(optimised(caller, "", table + "int mprotect(); int open_up(void) { return mprotect(); }"),
                HasSubstr("div"));
}

TEST_F(Choices, CallThatHidesAValueStays) {
    EXPECT_THAT(optimised("int hide(int); int work(int n) { return hide(n) - n; }", "",
                          "int hide(int n) { return n; }"),
                HasSubstr("call"));
}

TEST_F(Choices, CallersOwnWipeBeforeAHookStays) {
    EXPECT_THAT(optimised("int peek(const long*); int work(void (*fill)(long*)) { long key[2]; fill(key);"
                          "key[1] = 0x1234; return peek(key); }",
                          "", "int peek(const long* key) { return key[0]; }"),
                HasSubstr("$0x1234,"));
}

TEST_F(Choices, LoopOverAnotherFilesAccessorIsVectorized) {
    EXPECT_THAT(
        optimised("int at(const int*, int);"
                  "int work(const int* p, int n) { int s = 0; for (int i = 0; i < n; ++i) s += at(p, i);"
                  "return s; }",
                  "", "int at(const int* p, int i) { return p[i]; }"),
        HasSubstr("paddd"));
}

class Bits : public SystemTest {};

TEST_F(Bits, LibraryFollowsItsCallersModeAtAnyTime) {
    build("$CC -O2 -fPIC -shared \"$P/bits/library.c\" -lm -o libshares.so;"
          "$CC -O2 -rdynamic \"$P/bits/caller.c\" $SUBJECT ./libshares.so -o app");
    start();
    wait_for_winner();
    for (const int phase : {1, 2, 0}) {
        enter_phase(phase);
        EXPECT_EQ(runs_new_code(), phase == 0);
    }
    EXPECT_EQ(finish(), 0);
}

TEST_F(Bits, PollyWithAnAssumption) {
    build_file("bits/assumed.c");
    start("./app", "--set tune.strategy=jit-once --set 'tune.first=polly=1 polly.early=1'");
    wait_for_winner();
    EXPECT_EQ(finish(), 0);
}

} // namespace
} // namespace halo
