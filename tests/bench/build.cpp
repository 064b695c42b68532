#include "build.h"

#include "process.h"

#include <algorithm>
#include <fmt/format.h>
#include <fstream>
#include <sstream>

namespace halo::bench {

using namespace std::chrono_literals;

namespace {

constexpr auto patience = 1800s;

struct Compiler {
    std::string name;
    std::string c;
    std::string cxx;
    Command flags;
};

Compiler compiler_for(Toolchain toolchain, const fs::path& prefix) {
    // Contraction is off wherever the CPU's FMA is in reach, or the answers would differ from o2's.
    const Command native = {"-O3", "-march=native", "-ffp-contract=off"};
    switch (toolchain) {
    case Toolchain::Clang:
        return {"o2", "clang-22", "clang++-22", {"-O2"}};
    case Toolchain::ClangProfiled:
        return {"aot", "clang-22", "clang++-22", native};
    case Toolchain::Gcc:
        return {"gcc", "gcc", "g++", native};
    case Toolchain::Halo:
        return {"halo", prefix / "bin/halo-cc", prefix / "bin/halo-c++", {"-O2"}};
    }
    throw std::logic_error("unknown toolchain");
}

fs::file_time_type last_installed(const fs::path& prefix) {
    auto newest = fs::last_write_time(prefix / "bin/halo-cc");
    for (const char* part : {"plugin.so", "x86_64/runtime.o", "aarch64/runtime.o"})
        newest = std::max(newest, fs::last_write_time(prefix / "lib/halo" / part));
    return newest;
}

class Builder {
public:
    Builder(const Program& program, Toolchain toolchain, const Options& options)
        : program_(program), toolchain_(toolchain), options_(options),
          compiler_(compiler_for(toolchain, options.prefix)),
          dir_(options.work / program.name / compiler_.name), log_(dir_ / "build.log"),
          executable_(dir_ / program.name), package_(options.work / "sources" / program.package) {}

    Build build() {
        const size_t wanted = fingerprint();
        size_t found = 0;
        double cpu_seconds = 0;
        if (std::ifstream(dir_ / "stamp") >> found >> cpu_seconds && found == wanted &&
            fs::exists(executable_))
            return {executable_, cpu_seconds};

        fmt::print(stderr, "building {} for {}\n", program_.name, compiler_.name);
        fs::remove_all(dir_);
        fs::create_directories(dir_);
        if (!program_.package.empty() && !fs::exists(package_))
            run({options_.source / "fetch-source", program_.package, package_.parent_path()}, log_, patience);
        cpu_seconds = toolchain_ == Toolchain::ClangProfiled ? compile_with_profile() : compile({}, {});
        std::ofstream(dir_ / "stamp") << wanted << ' ' << cpu_seconds << '\n';
        return {executable_, cpu_seconds};
    }

private:
    /// By content, so that a checkout that only touches the sources rebuilds nothing.
    size_t fingerprint() const {
        std::ostringstream inputs;
        for (const auto& file : program_.sources + program_.headers + Command{"lap.h"}) {
            std::ifstream in(options_.source / "programs" / file);
            if (!in)
                throw std::runtime_error("cannot read programs/" + file);
            inputs << in.rdbuf();
        }
        for (const auto& word :
             Command{compiler_.c} + compiler_.flags + program_.flags + program_.package_sources)
            inputs << word << ' ';
        if (toolchain_ == Toolchain::ClangProfiled)
            inputs << fmt::format("{} {}", fmt::join(program_.args, " "), training_laps);
        if (toolchain_ == Toolchain::Halo)
            inputs << last_installed(options_.prefix).time_since_epoch().count();
        return std::hash<std::string>{}(inputs.str());
    }

    double compile(const Command& extra_flags, const Command& link_flags) const {
        const Command flags = compiler_.flags + extra_flags;
        Command source_flags = program_.flags + Command{"-I", options_.source / "programs"};
        if (!program_.package.empty())
            source_flags = source_flags + Command{"-I", package_ / program_.package_dir};

        std::vector<fs::path> sources;
        sources.reserve(program_.sources.size() + program_.package_sources.size());
        for (const auto& source : program_.sources)
            sources.push_back(options_.source / "programs" / source);
        for (const auto& source : program_.package_sources)
            sources.push_back(package_ / program_.package_dir / source);

        double cpu_seconds = 0;
        Command objects;
        std::string linker = compiler_.c;
        for (const auto& source : sources) {
            const bool is_cxx = source.extension() == ".cpp";
            if (is_cxx)
                linker = compiler_.cxx;
            objects.push_back(dir_ / fmt::format("{}-{}.o", objects.size(), source.stem().string()));
            const Command driver = is_cxx ? Command{compiler_.cxx, "-std=c++17"} : Command{compiler_.c};
            const Command files = {"-c", source, "-o", objects.back()};
            cpu_seconds += run(driver + flags + source_flags + files, log_, patience).cpu_seconds;
        }
        const Command link =
            Command{linker} + flags + link_flags + objects + Command{"-lm", "-o", executable_};
        return cpu_seconds + run(link, log_, patience).cpu_seconds;
    }

    double compile_with_profile() const {
        const fs::path raw = dir_ / "raw-profile";
        const fs::path profile = dir_ / "trained.profdata";
        const double instrumenting = compile({"-fprofile-generate=" + raw.string()}, {});

        Process training(Command{executable_} + program_.args, log_);
        for (int lap = 0; lap < training_laps; lap++)
            training.write_line(std::to_string(lap));
        training.finish(patience);
        run({"llvm-profdata-22", "merge", "-o", profile, raw}, log_, patience);

        return instrumenting + compile({"-fprofile-use=" + profile.string(), "-flto"}, {"-fuse-ld=lld"});
    }

    const Program& program_;
    Toolchain toolchain_;
    const Options& options_;
    Compiler compiler_;
    fs::path dir_;
    fs::path log_;
    fs::path executable_;
    fs::path package_;
};

} // namespace

Build build(const Program& program, Toolchain toolchain, const Options& options) {
    return Builder(program, toolchain, options).build();
}

} // namespace halo::bench
