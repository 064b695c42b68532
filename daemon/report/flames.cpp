#include "report/flames.hpp"

#include "base/error.hpp"
#include "report/function_names.hpp"

namespace halo {
namespace {

using Kept = RecentSamples::Kept;

/// Reading the files of a process that is not watched takes up to milliseconds.
constexpr std::size_t most_read_processes = 300;

struct Subject {
    const SampledProcess* process = nullptr;
    double seconds = 0;
    std::vector<Kept> samples;
    KernelFacts facts;
};

struct File {
    std::shared_ptr<const ElfFile> file;
    double seconds = 0;
    std::string label; ///< for its code that has no name
    std::map<std::uint64_t, FunctionName> names;
};

using Files = std::map<const ElfFile*, File>;

template <typename Map>
auto hottest_first(Map& map) {
    std::vector<typename Map::mapped_type*> sorted(map.size());
    std::ranges::transform(map, sorted.begin(), [](auto& entry) { return &entry.second; });
    std::ranges::sort(sorted, std::greater(), [](const auto* each) { return each->seconds; });
    return sorted;
}

KernelFacts facts_of(const SampledProcess& process) try {
    if (!process.live)
        return process.facts;
    return process.live->identified ? process.live->facts : kernel_facts(process.live->pid);
} catch (const Error&) {
    return {};
}

/// Finds the files of the samples that came with a bare address. Returns whether there were any.
bool locate(Subject& subject, ElfCache& files) try {
    std::optional<ProcessImage> image;
    for (Kept& sample : subject.samples) {
        if (SampledFrame& frame = sample.frames.front(); !frame.file && frame.address != 0) {
            if (!image) {
                image.emplace(subject.process->live->pid, files);
                // After an exec that is yet to be reported, this would be the layout of another user's
                // process.
                if (const KernelFacts now = kernel_facts(image->address_space().thread());
                    now.uid != subject.facts.uid || now.exe != subject.facts.exe)
                    return true;
            }
            frame = SampledFrame::at(frame.address, *image, subject.facts.exe);
        }
    }
    return image.has_value();
} catch (const Error&) {
    return true;
}

void read_names(File& file, const std::function<bool()>& has_time) {
    std::error_code ignored;
    file.label = fmt::format(
        "[{}]",
        std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", file.file->descriptor().get()), ignored)
            .filename()
            .string());
    name_functions(file.file, file.names, has_time);
}

Flame flame_of(const SampledFrame& frame, const Files& files) {
    const File* file = frame.file ? &files.at(frame.file.get()) : nullptr;
    if (!file || file->label.empty())
        return {.name = "[unknown]", .reach = frame.tuned ? Reach::Tuned : Reach::Unknown};
    const FunctionName& function = file->names.at(frame.address);
    return {.name = function.symbol.empty() ? file->label : function.symbol,
            .reach = frame.tuned           ? Reach::Tuned
                     : function.has_ir     ? Reach::Reachable
                     : frame.in_executable ? Reach::Rebuild
                                           : Reach::Library};
}

/// The calls of one program, as a tree.
struct Tree {
    void add(const Subject& subject, const Files& files) {
        ++program.processes;
        for (const Kept& sample : subject.samples) {
            std::vector<Flame> path;
            for (const SampledFrame& frame : sample.frames) {
                // This folds recursion, and the harness that calls a function's original.
                Flame flame = flame_of(frame, files);
                if (!path.empty() && path.back().name == flame.name)
                    path.pop_back();
                path.push_back(std::move(flame));
            }
            program.seconds[static_cast<std::size_t>(path.back().reach)] += sample.seconds;
            for (int parent = -1; Flame& flame : program.exe.empty() ? std::span<Flame>() : path) {
                flame.parent = parent;
                const auto [place, is_new] =
                    places.try_emplace({parent, flame.reach, flame.name}, places.size());
                if (is_new)
                    program.flames.push_back(std::move(flame));
                program.flames[parent = place->second].seconds += sample.seconds;
            }
        }
    }

    ProgramTime program;
    std::map<std::tuple<int, Reach, std::string>, int> places;
};

/// No callee is hotter than its caller, so whole branches go.
void drop_cold_flames(std::vector<ProgramTime>& programs) {
    std::vector<double> all;
    for (const ProgramTime& program : programs)
        for (const Flame& flame : program.flames)
            all.push_back(flame.seconds);
    if (all.size() <= Report::most_flames)
        return;
    std::ranges::nth_element(all, all.begin() + Report::most_flames, std::greater());
    for (ProgramTime& program : programs) {
        std::vector<int> places;
        for (Flame& flame : std::exchange(program.flames, {})) {
            places.push_back(static_cast<int>(program.flames.size()));
            flame.parent = flame.parent < 0 ? -1 : places[flame.parent];
            if (flame.seconds > all[Report::most_flames])
                program.flames.push_back(std::move(flame));
        }
    }
}

std::vector<ProgramTime> programs_of(const std::vector<Subject*>& subjects, const Files& files) {
    struct Group {
        double seconds = 0;
        std::vector<const Subject*> subjects;
    };
    std::map<std::pair<std::string, uid_t>, Group> groups;
    for (const Subject* subject : subjects) {
        Group& group = groups[{subject->facts.exe, subject->facts.uid}];
        group.seconds += subject->seconds;
        group.subjects.push_back(subject);
    }

    std::vector<ProgramTime> programs;
    Tree others;
    for (const Group* group : hottest_first(groups)) {
        const KernelFacts& facts = group->subjects.front()->facts;
        const bool is_named = !facts.exe.empty() && programs.size() + 1 < Report::most_programs;
        Tree own{{.uid = facts.uid, .exe = facts.exe}};
        for (const Subject* subject : group->subjects)
            (is_named ? own : others).add(*subject, files);
        if (is_named)
            programs.push_back(std::move(own.program));
    }
    if (others.program.processes != 0)
        programs.push_back(std::move(others.program));
    drop_cold_flames(programs);
    return programs;
}

} // namespace

std::vector<ProgramTime> time_by_program(const RecentSamples& samples, std::optional<uid_t> only,
                                         ElfCache& cache, const std::function<bool()>& has_time) {
    std::map<const SampledProcess*, Subject> all;
    for (const Kept& sample : samples.kept()) {
        Subject& subject = all[sample.process.get()];
        subject.process = sample.process.get();
        subject.seconds += sample.seconds;
        subject.samples.push_back(sample);
    }

    std::vector<Subject*> subjects;
    Files files;
    for (std::size_t read = 0; Subject* subject : hottest_first(all)) {
        subject->facts = facts_of(*subject->process);
        if (only && (subject->facts.exe.empty() || subject->facts.uid != only))
            continue;
        subjects.push_back(subject);
        if (subject->process->live && read < most_read_processes && has_time())
            read += locate(*subject, cache);
        for (const Kept& sample : subject->samples) {
            for (const SampledFrame& frame : sample.frames) {
                if (!frame.file)
                    continue;
                File& file = files.try_emplace(frame.file.get(), File{frame.file}).first->second;
                file.seconds += sample.seconds;
                file.names[frame.address];
            }
        }
    }
    for (File* file : hottest_first(files))
        if (has_time())
            read_names(*file, has_time);
    return programs_of(subjects, files);
}

} // namespace halo
