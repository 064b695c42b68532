#pragma once

#include "base/descriptor.hpp"
#include "model/job.hpp"
#include "tests/system/shell.hpp"

#include <fmt/core.h>

namespace halo {

/// Runs the worker alone, on a function `work` that is built from a few lines for any processor.
class WorkerTest : public ShellTest {
protected:
    explicit WorkerTest(const std::string& processor) : target_(processor + "-linux-gnu") {}

    /// `other` is a second file.
    JobResult instrument(const std::string& source, const std::string& flags = "",
                         const std::string& other = "") {
        write("work.c", "#include <math.h>\n" + source + "\nint main(void) {}\n");
        write("other.c", "#include <math.h>\n" + other);
        sh(fmt::format("halo-cc --target={} -O2 -w -rdynamic work.c {} {} -lm -o app", target_,
                       other.empty() ? "" : "other.c", flags));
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
        job_.configuration = {{"constants", 0}, {"native", target_.starts_with(HALO_PROCESSOR) ? 1 : 0}};
        const JobResult result = run();
        EXPECT_EQ(result.error, "");
        return disassembled(result.image.value_or(Image()));
    }

    /// Those of the function that was instrumented last.
    std::string doors() {
        job_.kind = JobKind::Doors;
        job_.plan.doors = {{.function = job_.section.root, .floats = FloatUse::Plain, .marker = 0}};
        const JobResult result = run();
        EXPECT_EQ(result.error, "");
        return disassembled(result.image.value_or(Image()));
    }

private:
    std::string disassembled(const Image& image) {
        std::string code;
        for (const DebugInfo::Symbol& symbol : image.debug.symbols)
            code += image.bytes.substr(symbol.start, symbol.size);
        write("code", code);
        return sh(fmt::format("{}-objdump -D -b binary -m {} --no-show-raw-insn code", target_,
                              target_.starts_with("x86") ? "i386:x86-64" : "aarch64"));
    }

    void write(const std::string& name, const std::string& content) {
        Descriptor::open(directory / name, O_WRONLY | O_TRUNC | O_CREAT).write_all(content);
    }

    JobResult run() {
        write("job", encode(job_));
        return decode<JobResult>(
            sh(fmt::format("{0}/halo-worker < job 3< app 4< {0}/harness.bc", BUILD_DIRECTORY "/lib/halo")));
    }

    std::string target_;
    Job job_;
};

} // namespace halo
