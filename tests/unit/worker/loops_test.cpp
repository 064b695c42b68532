// Differential tests of the loop passes: each kernel runs as clang left it and as transformed, on the same
// memory.

#include "base/descriptor.hpp"
#include "kernel_source.hpp"
#include "shim/abi/arena.hpp"
#include "worker/optimize/loops/passes.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Support/TargetSelect.h>

#include <cmath>
#include <fstream>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <set>

namespace halo {
namespace {

using worker::LockstepOptions;
using Kernel = void (*)(KernelArguments*);

struct Variant {
    bool hoist = false;
    LockstepOptions lockstep;
};

unsigned loops_shared = 0;

/// Stands in for the threads. If the iterations are independent, their order does not matter.
void share_backwards(abi::Team::Body body, void* context, std::uint64_t count, std::uint64_t work,
                     std::uint64_t room_size) {
    if (work == 0)
        return body(context, 0, count, nullptr);
    loops_shared += count > 1;
    alignas(64) std::array<char, 1 << 16> room{};
    ASSERT_LT(room_size, room.size());
    for (std::uint64_t end = count; end != 0;) {
        const std::uint64_t first = end - std::min(end, 1 + end % 5);
        std::fill_n(room.begin(), room_size, 0x42);
        body(context, first, end, end == count ? nullptr : room.data());
        end = first;
    }
    ASSERT_TRUE(std::all_of(room.begin() + room_size, room.end(), std::logical_not()));
}

/// C source after clang's simplifications, optionally transformed, and compiled in this process.
class Compiled {
public:
    Compiled(const std::string& bitcode, const std::optional<Variant>& variant) {
        llvm::InitializeNativeTarget();
        llvm::InitializeNativeTargetAsmPrinter();
        auto context = std::make_unique<llvm::LLVMContext>();
        llvm::SMDiagnostic error;
        auto module = llvm::parseIR(llvm::MemoryBufferRef(bitcode, "kernels"), error, *context);
        if (variant)
            transform(*module, *variant);
        jit_ = llvm::cantFail(llvm::orc::LLJITBuilder().create());
        llvm::cantFail(jit_->getMainJITDylib().define(
            llvm::orc::absoluteSymbols({{jit_->mangleAndIntern(worker::share_function),
                                         llvm::orc::ExecutorSymbolDef::fromPtr(&share_backwards)}})));
        llvm::cantFail(jit_->addIRModule({std::move(module), std::move(context)}));
    }

    [[nodiscard]] Kernel kernel(const std::string& name) const {
        return llvm::cantFail(jit_->lookup(name)).toPtr<Kernel>();
    }

    std::set<std::string> changed; ///< the functions that Halo's passes transformed

private:
    void transform(llvm::Module& module, const Variant& variant) {
        const auto machine = llvm::cantFail(
            llvm::cantFail(llvm::orc::JITTargetMachineBuilder::detectHost()).createTargetMachine());
        llvm::PassBuilder builder(machine.get());
        llvm::LoopAnalysisManager loops;
        llvm::FunctionAnalysisManager functions;
        llvm::CGSCCAnalysisManager call_graph;
        llvm::ModuleAnalysisManager modules;
        builder.registerModuleAnalyses(modules);
        builder.registerCGSCCAnalyses(call_graph);
        builder.registerFunctionAnalyses(functions);
        builder.registerLoopAnalyses(loops);
        builder.crossRegisterProxies(loops, functions, call_graph, modules);

        llvm::ModulePassManager ours;
        worker::add_loop_passes(ours, builder, variant.hoist, variant.lockstep);
        ours.run(module, modules);
        ASSERT_FALSE(llvm::verifyModule(module, &llvm::errs()));
        const llvm::Value* share = module.getFunction(worker::share_function);
        // Only the tests of Halo's passes weigh their branches.
        for (llvm::Function& function : module)
            if (llvm::any_of(llvm::instructions(function), [&](auto& each) {
                    return each.hasMetadata("prof") || llvm::is_contained(each.operands(), share);
                }))
                changed.insert(function.getName().str());
        // What the passes tell the optimizer must be true as well.
        builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2).run(module, modules);
    }

    std::unique_ptr<llvm::orc::LLJIT> jit_;
};

std::string bitcode_of(const std::string& source) {
    const std::string stem = fmt::format("{}halo-kernels-{}", testing::TempDir(), getpid());
    std::ofstream(stem + ".c") << source;
    // The pipeline before a thin link is the one that ends where halo-cc takes its IR.
    const std::string command =
        fmt::format("{0} -O2 -w -ffp-contract=off -flto=thin -c {1}.c -o {1}.bc", HALO_CLANG, stem);
    EXPECT_EQ(std::system(command.c_str()), 0) << command; // NOLINT(bugprone-command-processor)
    std::string bitcode = read_file(stem + ".bc");
    std::filesystem::remove(stem + ".c");
    std::filesystem::remove(stem + ".bc");
    return bitcode;
}

/// The memory that a kernel leaves, from a start that the seed chooses.
template <typename T>
std::vector<T> outcome(Kernel kernel, unsigned seed) {
    std::mt19937 random(seed);
    std::vector<T> memory(5 * kernel_reach);
    for (T& each : memory)
        each = std::is_integral_v<T> ? static_cast<T>(random() % 29)
                                     : static_cast<T>(random() % 1000) / static_cast<T>(30011);
    // Apart, the same, or a few elements or rows from each other.
    const auto array = [&](int own) {
        const int choices[] = {own * kernel_reach, 0, static_cast<int>(random() % 10),
                               static_cast<int>(random() % 200)};
        return memory.data() + 16 + choices[seed % 2 ? random() % 4 : 0];
    };
    std::vector<void*> rows(48);
    for (void*& row : rows)
        row = (random() % 16 ? memory.data() + 3 * kernel_reach : array(3)) + random() % 600;
    const auto size = [&] { return static_cast<int>(random() % 25); };
    KernelArguments arguments{
        size(),   size(),     seed % 4 ? 24 : size(), static_cast<int>(random() % 2), array(1), array(2),
        array(0), rows.data()};
    kernel(&arguments);
    return memory;
}

template <typename T>
bool same_bits(const std::vector<T>& a, const std::vector<T>& b) {
    // Which NaN an operation yields is up to the compiler.
    return std::ranges::equal(a, b, [](T x, T y) {
        return (x == y && std::signbit(1.0 * x) == std::signbit(1.0 * y)) ||
               (std::isnan(1.0 * x) && std::isnan(1.0 * y));
    });
}

template <typename T>
void compare_random_kernels(const char* element, const Variant& variant, unsigned seed,
                            decltype(kernel_source)& source_of = kernel_source) {
    // --gtest_random_seed=N explores other kernels.
    seed += 1000 * GTEST_FLAG_GET(random_seed);
    std::mt19937 random(seed);
    std::map<std::string, std::string> sources;
    std::string all;
    while (sources.size() < 40) {
        const std::string name = fmt::format("kernel{}", sources.size());
        all += sources[name] = source_of(name, element, random);
    }
    const std::string bitcode = bitcode_of(all);
    const Compiled plain(bitcode, std::nullopt);
    const Compiled transformed(bitcode, variant);
    EXPECT_GE(transformed.changed.size(), 3U);
    for (const std::string& name : transformed.changed)
        for (unsigned input = 0; input < 200 && sources.contains(name); ++input)
            ASSERT_TRUE(
                same_bits(outcome<T>(plain.kernel(name), input), outcome<T>(transformed.kernel(name), input)))
                << "seed " << seed << ", input " << input << ":\n"
                << sources[name];
}

TEST(LoopPasses, LockstepKeepsTheBitsOfDoubles) {
    compare_random_kernels<double>("double", {.lockstep = {.registers = 2}}, 1);
}

TEST(LoopPasses, LockstepOfAChosenLevelKeepsTheBitsOfFloats) {
    compare_random_kernels<float>("float", {.lockstep = {.registers = 1, .level = 1}}, 2);
    compare_random_kernels<float>("float", {.lockstep = {.registers = 1, .level = 3}}, 3);
}

TEST(LoopPasses, JammingKeepsTheBits) {
    compare_random_kernels<double>("double", {.lockstep = {.jam = 4}}, 4);
}

TEST(LoopPasses, AllTogetherKeepIntegersThatMayAliasTheSettings) {
    compare_random_kernels<unsigned>("unsigned", {.hoist = true, .lockstep = {.registers = 1, .jam = 2}}, 5);
    compare_random_kernels<unsigned char>("unsigned char", {.hoist = true, .lockstep = {.registers = 1}}, 6);
}

TEST(LoopPasses, SharedIterationsMayRunInAnyOrder) {
    compare_random_kernels<double>("double", {.lockstep = {.threads = 1}}, 7);
    compare_random_kernels<unsigned>("unsigned", {.hoist = true, .lockstep = {.registers = 1, .threads = 1}},
                                     8);
    EXPECT_GT(loops_shared, 500U);
}

TEST(LoopPasses, ScratchArraysAndMirroredStoresKeepTheBitsWhenShared) {
    loops_shared = 0;
    compare_random_kernels<double>("double", {.lockstep = {.threads = 1}}, 9, nearly_parallel_source);
    compare_random_kernels<unsigned>("unsigned", {.lockstep = {.registers = 1, .threads = 1}}, 10,
                                     nearly_parallel_source);
    EXPECT_GT(loops_shared, 500U);
}

/// Each KERNEL(name, body) is a loop over i. Returns how often each was shared.
std::map<std::string, unsigned> compare_shared(const std::string& kernels) {
    const std::string bitcode = bitcode_of(R"(
        struct arguments { int n, m, pitch, flag; double *a, *b, *c; };
        #define KERNEL(name, body) void name(struct arguments* p) { \
            long n = p->n, m = p->m, pitch = p->pitch; double *a = p->a, *b = p->b, *c = p->c; \
            for (long i = 0; i < n; i++) { body } }
        )" + kernels);
    const Compiled plain(bitcode, std::nullopt);
    const Compiled transformed(bitcode, Variant{.lockstep = {.threads = 1}});
    std::map<std::string, unsigned> shared;
    for (const std::string& name : transformed.changed) {
        loops_shared = 0;
        unsigned input = 0;
        while (input < 1000 && same_bits(outcome<double>(plain.kernel(name), input),
                                         outcome<double>(transformed.kernel(name), input)))
            ++input;
        EXPECT_EQ(input, 1000U) << name;
        shared[name] = loops_shared;
    }
    return shared;
}

TEST(LoopPasses, TheUsualShapesAreSharedOnlyWhileApart) {
    const auto shared = compare_shared(R"(
        KERNEL(lower, for (long j = 0; j <= i; j++) c[i * pitch + j] = c[i * pitch + j] / 2 + a[j * pitch + i];)
        KERNEL(upper, for (long j = i; j < m; j++) c[i * pitch + j] = c[i * pitch + j] / 2 + a[j] + i;)
        KERNEL(cleared, for (long j = 0; j < m; j++) c[i * pitch + j] = 0;
                        if (a[i] > 0.01) c[i * pitch + 1] = a[i + 1];)
        KERNEL(scratch, for (long j = 0; j < m; j++) b[j] = c[i * pitch + j] * a[j];
                        for (long j = 0; j < m; j++) c[i * pitch + j] = b[j] + b[m - 1 - j];)
        KERNEL(local, double t[24] = {0};
                      for (long j = 0; j < m; j++) t[j & 15] += a[i + j];
                      for (long j = 0; j < m; j++) c[i * pitch + j] = t[j] / 2;)
        KERNEL(copied, __builtin_memmove(b, c + i * pitch, m * sizeof *b);
                       for (long j = 0; j < m; j++) b[j] *= a[j];
                       __builtin_memmove(c + i * pitch, b, m * sizeof *b);)
        KERNEL(neighbours, double* next = c + n * pitch;
                           for (long j = i; j < n; j++) c[j * pitch + i] = c[i * pitch + j] = next[i] / next[j];)
        KERNEL(above, for (long j = i; j < n; j++) c[j * pitch + i] = c[i * pitch + j] = a[i] / a[j];)
        KERNEL(beside, c[i * pitch + i] = 1;
                       for (long j = i + 1; j < n; j++) c[j * pitch + i] = c[i * pitch + j] = a[i] / a[j];)
        KERNEL(below, for (long j = 0; j <= i; j++) c[j * pitch + i] = c[i * pitch + j] = a[i] / a[j];)
        KERNEL(under, for (long j = 0; j < i; j++) c[j * pitch + i] = c[i * pitch + j] + a[j];))");
    EXPECT_EQ(shared.size(), 11U);
    for (const auto& [name, times] : shared)
        EXPECT_GT(times, 100U) << name;
}

TEST(LoopPasses, ShapesThatAreOnlyNearlyParallelKeepTheirBits) {
    const auto shared = compare_shared(R"(
        #define USE for (long j = 0; j < m; j++) c[i * pitch + j] = b[j] + 1;
        KERNEL(sometimes, if (a[i] > 0.015) { for (long j = 0; j < m; j++) b[j] = a[i + j] * 2; USE })
        KERNEL(holes, for (long j = 0; j < m; j++) if (a[i + j] > 0.015) b[j] = a[i]; USE)
        KERNEL(flagged, for (long j = 0; j < m; j++) { if (n & 1) b[j] = a[i]; c[i * pitch + j] *= 2; } USE)
        KERNEL(gaps, for (long j = 0; j < m; j++) b[2 * j] = a[i]; b[1] += 1; USE)
        KERNEL(ahead, for (long j = 0; j < m; j++) b[j] = b[j + 1] + a[i]; USE)
        KERNEL(shorter, for (long j = 0; j < n; j++) b[j] = a[i]; USE b[m] += 1;)
        KERNEL(past, for (long j = 0; j <= i + 1; j++) c[j * pitch + i] = c[i * pitch + j] += a[i];)
        KERNEL(before, for (long j = i - 1; j < n; j++) c[j * pitch + i + 30] = c[i * pitch + j + 30] += a[i];))");
    EXPECT_GE(shared.size(), 3U);
}

TEST(LoopPasses, ALoopThatWaitsForAPlainFlagKeepsReadingIt) {
    const std::string bitcode = bitcode_of(R"(
        struct arguments { int n, m, pitch, flag; int *a, *b, *c; };
        void wait(struct arguments* p) {
            while (!p->flag)
                *p->c = *p->c * 3 + 1;
        })");
    EXPECT_FALSE(Compiled(bitcode, Variant{.hoist = true}).changed.contains("wait"));
}

TEST(LoopPasses, AStoreThatReallyChangesASettingIsSeen) {
    const std::string bitcode = bitcode_of(R"(
        struct arguments { int n, m, pitch, flag; int *a, *b, *c; };
        void fill(struct arguments* p) {
            for (int i = 0; i < p->n; i++)
                p->c[i] = p->flag + 1;
        })");
    const Compiled transformed(bitcode, Variant{.hoist = true});
    ASSERT_TRUE(transformed.changed.contains("fill"));

    std::array<int, 4> elsewhere{};
    KernelArguments apart{.n = 4, .flag = 1, .c = elsewhere.data()};
    transformed.kernel("fill")(&apart);
    EXPECT_EQ(elsewhere, (std::array{2, 2, 2, 2}));

    // The first store cuts the loop short.
    KernelArguments onto_itself{.n = 4, .m = 7, .pitch = 7, .flag = 1};
    onto_itself.c = &onto_itself.n;
    transformed.kernel("fill")(&onto_itself);
    EXPECT_EQ(onto_itself.m, 2);
    EXPECT_EQ(onto_itself.pitch, 7);
}

} // namespace
} // namespace halo
