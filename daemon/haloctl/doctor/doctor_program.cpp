#include "haloctl/doctor/doctor.hpp"

#include "base/error.hpp"
#include "elf/catalog.hpp"
#include "elf/container.hpp"
#include "haloctl/show/view.hpp"
#include "policy/config.hpp"
#include "policy/match.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <set>

namespace halo {
namespace {

namespace fs = std::filesystem;
using enum Diagnosis::Level;

constexpr std::string_view rebuild = "rebuild it with halo-cc";

std::shared_ptr<ElfFile> open_program(const fs::path& exe) {
    if (std::error_code failure; !fs::is_regular_file(exe, failure))
        throw Error("{}: {}; give the path of a program or a library", exe.string(),
                    failure ? failure.message() : "not a regular file");
    if (access(exe.c_str(), R_OK) < 0)
        throw Error("cannot read {}: {}; use sudo", exe.string(), std::strerror(errno));
    Descriptor file = Descriptor::open(exe);
    if (char start[2]; read(file.get(), start, 2) == 2 && std::string_view(start, 2) == "#!")
        throw Error(
            "it is a script; Halo tunes machine code, so ask about its interpreter or what it starts");
    auto program = ElfFile::open(std::move(file));
    if (Companion* companion = program->companion())
        companion->look_near("/", exe);
    return program;
}

void add_code(Diagnoses& findings, const std::shared_ptr<ElfFile>& file) try {
    const auto parts = {abi::record_section, abi::container_section};
    if (std::ranges::none_of(parts, [&](const char* name) { return file->section(name).has_value(); }))
        throw Error("it has no IR: it was built without halo-cc or with -fno-halo, or its .halo sections "
                    "were removed");
    const Catalog catalog(file);
    std::set<std::uint64_t> containers;
    for (const FunctionRecord& record : catalog.records())
        containers.insert(record.container);
    const ByteSource bytes = [&](std::uint64_t address, std::uint64_t size) {
        return file->read(address, size);
    };
    for (const std::uint64_t container : containers) {
        read_names(bytes, container);
        read_bitcode(bytes, container, HALO_LLVM_MAJOR);
    }
    findings.push_back({"ir", Ok, fmt::format("intact, from {} source file(s)", containers.size())});

    const auto count = [&](auto is) { return std::ranges::count_if(catalog.records(), is); };
    const auto loops = count([](auto& each) { return each.is_loop(); });
    const auto gated = count([](auto& each) { return !each.is_loop() && each.gate != 0; });
    const std::string gates = fmt::format("{} of {} function(s) and {} long loop(s) can be swapped", gated,
                                          catalog.records().size() - loops, loops);
    if (gated + loops != 0)
        findings.push_back({"gates", Ok, gates});
    else
        findings.push_back(
            {"gates", Lacking, gates, "build with -O1 or more; halo-cc(1) says which functions get a gate"});
} catch (const Error& error) {
    findings.push_back(lack_from("ir", error.what(), rebuild));
}

Diagnosis privilege(const ElfFile& file) {
    struct stat status{};
    check(fstat(file.descriptor().get(), &status), "examine the program");
    if ((status.st_mode & (S_ISUID | S_ISGID)) == 0 &&
        fgetxattr(file.descriptor().get(), "security.capability", nullptr, 0) <= 0)
        return {"privilege", Ok, "it runs with the rights of whoever starts it"};
    return {"privilege", Warning,
            "it is setuid, setgid or has capabilities: a process that gains rights so is hidden from its "
            "caller, or left alone if it runs as them",
            "start it with the rights that it needs, as a unit's User= and AmbientCapabilities= do"};
}

/// Only the path is known before the program runs, so more than one policy may be in question.
void add_policies(Diagnoses& findings, const fs::path& exe, const Machine& machine) try {
    bool found = false;
    for (const Policy& policy : load_config(machine.config_directories, {}).policies) {
        const std::vector<Policy> by_path{{.match = {.exe = policy.match.exe}}};
        if (!decide(by_path, {.exe = exe}).policy)
            continue;
        found = true;
        std::string conditions;
        for (const auto& [key, globs] :
             {std::pair("unit", policy.match.unit), std::pair("user", policy.match.user),
              std::pair("container", policy.match.container), std::pair("image", policy.match.image),
              std::pair("cgroup", policy.match.cgroup)})
            if (!globs.empty())
                conditions += fmt::format("{} its {} is {}", conditions.empty() ? " if" : " and", key,
                                          fmt::join(globs, " or "));
        const std::string detail = policy.source + " matches" + conditions;
        if (policy.standing != Policy::Standing::Right)
            findings.push_back({"policy", Warning,
                                policy.source + " is wrong, so it is left alone" + conditions,
                                "mend the file; see `haloctl check`"});
        else if (policy.tune.mode == Mode::Tune)
            findings.push_back({"policy", Ok, detail});
        else if (policy.tune.mode == Mode::Approved)
            findings.push_back({"policy", Ok, detail + ", and allows only pinned winners"});
        else
            findings.push_back(
                {"policy", Warning, detail + ", and forbids tuning", "set tune.mode = \"tune\" there"});
        if (conditions.empty())
            return;
    }
    if (!found)
        findings.push_back(
            {"policy", Warning, "no policy matches its path, so only `haloctl run` tunes it",
             "write one in /etc/halo/policy.d; for a library, match the program that loads it"});
} catch (const std::runtime_error& error) {
    findings.push_back({"policy", Warning, error.what(), "use sudo"});
}

void add_quarantines(Diagnoses& findings, const fs::path& exe, const Status& status) {
    const std::size_t before = findings.size();
    for (const Quarantine& each : status.quarantined)
        if (each.exe == exe)
            findings.push_back(
                {"quarantine", Lacking, "it " + quarantine_cause(each), quarantine_remedy(each)});
    if (findings.size() == before)
        findings.push_back({"quarantine", Ok, status.partial ? "none for your processes" : "none"});
}

} // namespace

Diagnoses examine_program(const fs::path& exe, const Machine& machine) {
    std::shared_ptr<ElfFile> file;
    try {
        file = open_program(exe);
    } catch (const Error& error) {
        return {lack_from("file", error.what(), "name a program or library that halo-cc has linked")};
    }
    Diagnoses findings{
        {"file", Ok, fmt::format("{} is an {} program or library", exe.string(), file->format().facts.name)}};
    add_code(findings, file);
    findings.push_back(privilege(*file));
    if (!machine.is_private)
        add_policies(findings, exe, machine);
    if (machine.daemon)
        add_quarantines(findings, exe, *machine.daemon);
    return findings;
}

} // namespace halo
