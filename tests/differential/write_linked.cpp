// Usage: write-linked SEED [KERNEL]. Writes the kernels that linked.c runs, or only the named one, into the
// current directory: part*.c for the executable, any library*.c for a shared library, and `flags` for the
// compiler.

#include "linked_kernels.hpp"

#include <fmt/core.h>
#include <fmt/os.h>

using namespace halo;

namespace {

#ifdef __aarch64__
constexpr char hardening[] = " -fstack-protector-strong -mbranch-protection=standard";

const char* newer_processor() {
    return " -mcpu=native";
}
#else
constexpr char hardening[] = " -fstack-protector-strong -fcf-protection";

const char* newer_processor() {
    return __builtin_cpu_supports("x86-64-v3") ? " -march=x86-64-v3" : "";
}
#endif

/// The choices that matter most go round with the seed, so that a few programs in a row meet them all.
std::string choose_flags(unsigned seed, const LinkedSource& source, bool has_library, Dice& dice) {
    std::string flags = dice.any({"-O1", "-O2", "-O2", "-O2", "-O3", "-O3", "-Os"});
    if (source.has_borders)
        flags += dice.any({"", " -fuse-ld=lld"});
    else
        flags += seed % 4 == 0 ? " -flto=thin -fuse-ld=lld" : " -flto -fuse-ld=lld";
    if (seed % 5 == 3)
        flags += " -DCHANGES_MODES" + dice.any({"", "", " -fno-vectorize"});
    if (dice.chance(3))
        flags += newer_processor();
    flags += dice.any({"", "", " -fno-math-errno", " -fno-math-errno", " -fno-math-errno -fveclib=libmvec"});
    flags += dice.any({"", "", "", "", " -ffp-contract=off", " -ffp-contract=fast"});
    flags += dice.any({"", "", "", " -g", hardening, " -fno-plt", " -ffunction-sections -Wl,--gc-sections"});
    if (dice.chance(5) && !has_library)
        flags += " -fno-pie -no-pie";
    return source.has_bfloat ? flags + " --rtlib=compiler-rt" : flags;
}

} // namespace

int main(int argc, char** argv) {
    const unsigned seed = std::stoul(argc > 1 ? argv[1] : "0");
    Dice dice(seed, 0);
    LinkedSource source{.has_borders = seed % 2 == 1, .has_bfloat = dice.chance(4)};
    const std::size_t in_executable = seed % 3 == 0 ? dice.below(3) : source.files.size();
    fmt::output_file("flags").print("{}\n",
                                    choose_flags(seed, source, in_executable < source.files.size(), dice));

    add_statics(source, Dice(seed, 1));
    std::string entries;
    for (unsigned stream = 2; const std::string kind : kernel_kinds) {
        const std::string name = fmt::format("{}{}", kind, seed);
        const Dice own(seed, stream++);
        if (argc > 2 && name != argv[2])
            continue;
        add_kernel(source, kind, name, own);
        entries += fmt::format("{{\"{0}\", {0}}}, ", name);
    }
    if (entries.empty()) {
        fmt::print(stderr, "write-linked: program {} has no kernel named {}\n", seed, argv[2]);
        return 2;
    }

    fmt::output_file("parts.h").print("#include \"linked.h\"\n{}", source.declarations);
    fmt::output_file("part_list.c")
        .print("#include \"parts.h\"\nconst struct kernel kernels[] = {{{}{{0}}}};\n", entries);
    for (std::size_t file = 0; file < source.files.size(); ++file)
        fmt::output_file(fmt::format("{}{}.c", file < in_executable ? "part" : "library", file))
            .print("#include \"parts.h\"\n{}", source.files[file]);
}
