#include "sample/unwinder.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "processor/host.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace halo {
namespace {

constexpr std::size_t max_frames = 256;
/// Each module costs a descriptor, and a process can map any number of files.
constexpr std::size_t max_modules = 512;

std::optional<std::uint64_t> stack_word(const Sample& sample, std::uint64_t address) {
    const std::uint64_t offset = address - sample.registers.sp;
    std::uint64_t word = 0;
    if (offset > sample.stack.size() || sample.stack.size() - offset < sizeof word)
        return std::nullopt;
    std::memcpy(&word, sample.stack.data() + offset, sizeof word);
    return word;
}

std::optional<Registers> caller_of(Registers frame, const FrameRule& rule, const Sample& sample) {
    const std::uint64_t cfa =
        (rule.base == FrameRule::Base::StackPointer ? frame.sp : frame.fp) + rule.cfa_offset;
    // In an epilogue the rule may still name the slot that a register has been popped from, which is below
    // the copy. Only the innermost frame has a link register.
    const auto saved = [&](std::optional<std::int32_t> slot, std::uint64_t held) {
        return slot && cfa + *slot >= sample.registers.sp ? stack_word(sample, cfa + *slot).value_or(0)
                                                          : held;
    };
    const std::uint64_t return_address = host::without_signature(saved(rule.return_address, frame.link));
    if (cfa < frame.sp + (frame.link == 0 ? 1 : 0) || return_address == 0)
        return std::nullopt;
    return Registers{.ip = return_address - 1, .sp = cfa, .fp = saved(rule.saved_fp, frame.fp)};
}

} // namespace

std::shared_ptr<const ElfFile> ElfCache::open(Descriptor file) {
    struct stat status{};
    check(fstat(file.get(), &status), "examine an ELF file");
    const Identity identity{status.st_dev, status.st_ino};
    if (auto known = files_[identity].lock(); known && known->revision())
        return known;
    std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
    auto opened = ElfFile::open(std::move(file));
    files_[identity] = opened;
    return opened;
}

ProcessImage::ProcessImage(pid_t pid, ElfCache& cache) : pid_(pid), cache_(&cache) {
    refresh();
}

void ProcessImage::refresh() {
    AddressSpace space = AddressSpace::read(pid_);
    std::vector<Module> modules;
    for (const MappedObject& object : space.objects()) {
        if (modules.size() == max_modules)
            break;
        const Module* known = find(object.code.start);
        auto module =
            known && known->code == object.code && known->file->revision() ? *known : load(space, object);
        // A program whose code has been mapped again in pieces shows up once for each.
        if (module && (modules.empty() || modules.back().range.end <= module->range.start))
            modules.push_back(std::move(*module));
    }
    space_ = std::move(space);
    modules_ = std::move(modules);
}

std::optional<Module> ProcessImage::load(const AddressSpace& space, const MappedObject& object) const try {
    auto file = cache_->open(space.open(object));
    const auto bias = file->load_bias(object.code);
    if (!bias)
        return std::nullopt;
    if (Companion* companion = file->companion())
        companion->look_near(fmt::format("/proc/{}/root", space.thread()), object.code.path);
    const AddressRange range{.start = file->span().start + *bias, .end = file->span().end + *bias};
    if (!range.contains(object.code.start))
        return std::nullopt;
    return Module{.file = std::move(file), .bias = *bias, .range = range, .code = object.code};
} catch (const Error& error) {
    log::debug("process {}: ignoring {}: {}", pid_, object.code.path, error.what());
    return std::nullopt;
}

const Module* ProcessImage::find(std::uint64_t address) const {
    const auto found = std::ranges::upper_bound(modules_, address, {},
                                                [](const Module& module) { return module.range.end; });
    return found != modules_.end() && found->range.contains(address) ? &*found : nullptr;
}

std::optional<FrameRule> ProcessImage::frame_rule(std::uint64_t address) const {
    if (const Module* module = find(address))
        return module->file->frame_rule(address - module->bias);
    if (const Mapping* mapping = space_.find(address); mapping && mapping->path == "[vdso]")
        return host::vdso_rule;
    return std::nullopt;
}

std::vector<std::uint64_t> ProcessImage::unwind(const Sample& sample) const {
    std::vector<std::uint64_t> counters;
    std::optional<Registers> frame = sample.registers;
    while (frame && counters.size() < max_frames) {
        counters.push_back(frame->ip);
        auto rule = frame_rule(frame->ip);
        for (const auto& each : generated_)
            if (const auto code = rule ? nullptr : each.lock())
                rule = (*code)(counters);
        frame = rule ? caller_of(*frame, *rule, sample) : std::nullopt;
    }
    return counters;
}

bool ProcessImage::is_start_of_thread(std::uint64_t address, std::uint64_t program_entry) const {
    constexpr std::uint64_t size_of_start = 64;
    const Module* module = find(address);
    return module && module->file->is_outermost(address - module->bias) &&
           (address - program_entry < size_of_start || module->code.path.ends_with("/libc.so.6"));
}

void ProcessImage::explain_with(std::weak_ptr<const GeneratedCode> code) {
    std::erase_if(generated_, [](const auto& each) { return each.expired(); });
    generated_.push_back(std::move(code));
}

} // namespace halo
