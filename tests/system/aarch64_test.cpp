// halo-cc and the worker serve AArch64 on any machine. tests/arm64 runs what they make.

#include "tests/system/worker_fixture.hpp"

namespace halo {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ForArm : public WorkerTest {
protected:
    ForArm() : WorkerTest("aarch64") {}
};

TEST_F(ForArm, ProductsAreFusedWhereTheBuildFusedThem) {
    const std::string dot = "float work(float* p, float* q, int n) { float sum = 0;"
                            "for (int i = 0; i < n; ++i) sum += p[i] * q[i]; return sum; }";
    EXPECT_THAT(reason(dot), HasSubstr("fused only in part"));
    EXPECT_THAT(reason(dot, "-flto=thin -fuse-ld=lld"), HasSubstr("fused only in part"));
    EXPECT_THAT(optimised(dot, "-fno-vectorize"), AllOf(HasSubstr("fmadd"), Not(HasSubstr("fmul"))));
    EXPECT_THAT(optimised(dot, "-ffp-contract=off"),
                AllOf(HasSubstr("fmul"), Not(ContainsRegex("fmadd|fmla"))));
    EXPECT_THAT(
        optimised("void work(float* p, float* q, int n) { for (int i = 0; i < n; ++i) p[i] += 3 * q[i]; }"),
        AllOf(ContainsRegex("fmadd|fmla"), Not(HasSubstr("fmul"))));
}

TEST_F(ForArm, CallsGlobalsAndProtectionsWithEitherLinker) {
    const std::string source =
        "#include <stdio.h>\n__thread int own; extern int absent __attribute__((weak));"
        "int work(int n) { char text[40]; sprintf(text, \"%d\", n + own + !&absent);"
        "return fputs(text, stderr); }";
    for (const std::string linker : {"", "-fuse-ld=lld", "-fuse-ld=lld -flto", "-fno-pie -no-pie"})
        EXPECT_THAT(optimised(source, "-mbranch-protection=standard -fstack-protector-strong " + linker),
                    AllOf(HasSubstr("paciasp"), HasSubstr("autiasp"), HasSubstr("tpidr_el0")))
            << linker;
    EXPECT_EQ(reason("int b0(void); extern int x1; int work(void) { return b0() + x1; }", "-fPIC -shared"),
              "");
    EXPECT_THAT(reason(source, "-fuse-ld=lld -mbranch-protection=standard -Wl,-z,pac-plt"),
                HasSubstr("pac-plt"));
}

TEST_F(ForArm, EachWayInHasALandingPad) {
    const std::string code = optimised("void work(volatile double* p, int n) { while (n--) *p /= 3; }");
    EXPECT_THAT(code, AllOf(ContainsRegex(" 0:\tbti\tc"), HasSubstr("fpcr")));
    EXPECT_THAT(doors(), AllOf(ContainsRegex(" 0:\tbti\tc"), HasSubstr("bti\tj"), HasSubstr("fpcr")));
    // An exception's landing pad too, whatever else the worker puts there.
    EXPECT_THAT(
        optimised(
            "void other(int*); void work(void) { int own __attribute__((cleanup(other))); other(&own); }",
            "-fexceptions", "void (*volatile hook)(int*); void other(int* p) { hook(p); }"),
        ContainsRegex("nop\n[^\n]*bti\tj"));
}

TEST_F(ForArm, WhatIsDeclined) {
    EXPECT_THAT(reason("long double work(long double x) { return x * x; }"), HasSubstr("long double"));
    EXPECT_THAT(reason("int work(int x) { return x + 1; }", "-ffixed-x20"), HasSubstr("set aside"));
    EXPECT_THAT(reason("int work(int x) { return x + 1; }", "-ffixed-x18 -fsanitize=shadow-call-stack"),
                HasSubstr("shadowcallstack"));
    EXPECT_THAT(reason("#include <arm_sve.h>\nint work(int* p) { return svaddv(svptrue_b32(), "
                       "svld1(svptrue_b32(), p)); }",
                       "-march=armv8.2-a+sve"),
                HasSubstr("sve"));
    for (const char* statement : {R"(asm volatile("dmb ishld; yield" ::: "memory"))",
                                  R"(asm volatile("mrs %0, cntvct_el0" : "=r"(c)))"})
        EXPECT_EQ(assembly_reason(statement), "") << statement;
    for (const char* statement :
         {R"(asm volatile("msr fpcr, %0" :: "r"(a)))", R"(asm("mrs %0, cntvct_el0" : "=r"(c)))",
          R"(asm volatile("mov %0, x30" : "=r"(c)))"})
        EXPECT_THAT(assembly_reason(statement), HasSubstr("inline assembly")) << statement;
}

} // namespace
} // namespace halo
