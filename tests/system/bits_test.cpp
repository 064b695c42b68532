// New code keeps the build's choices and flags, and a function is declined where they are not known.

#include "tests/system/fixture.hpp"
#include "tests/system/worker_fixture.hpp"

namespace halo {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Choices : public WorkerTest {
protected:
    Choices() : WorkerTest("x86_64") {}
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
