#include "report/recent_samples.hpp"

#include <ranges>

namespace halo {
namespace {

// These come to at most 3 MB.
constexpr Seconds kept_for = 10min;
constexpr std::size_t most_samples = 12'000;
constexpr std::size_t most_frames = 50'000;
constexpr std::size_t deepest_stack = 48;
/// Denser samples are thinned, or a burst of them would push out all others.
constexpr Seconds least_weight = 10ms;

/// `caller` is the frame before, if there is one.
SampledFrame frame_at(std::uint64_t address, const Process& process,
                      std::span<const Instance* const> instances, const SampledFrame* caller) {
    const ProcessImage& image = *process.stack_reader();
    for (const Instance* instance : instances) {
        // The unwinder gives each function that new code has inlined by its entry, where no call returns.
        std::optional<std::uint64_t> function;
        if (const PlacedCode::Entry* code = instance->version_at(address))
            function = code->section.record ? instance->bias() + code->section.record->function() : address;
        else if (caller && caller->tuned && instance->catalog().at(address - instance->bias()))
            function = address;
        if (function) {
            SampledFrame frame = SampledFrame::at(*function, image, process.facts.exe);
            frame.tuned = true;
            return frame;
        }
    }
    return SampledFrame::at(address, image, process.facts.exe);
}

} // namespace

SampledFrame SampledFrame::at(std::uint64_t address, const ProcessImage& image, const std::string& exe) {
    const Module* module = image.find(address);
    return module ? SampledFrame{module->file, address - module->bias, module->code.path == exe}
                  : SampledFrame();
}

void RecentSamples::add(const Process& process, std::span<const Instance* const> instances,
                        std::span<const std::uint64_t> stack, Seconds weight, Time now) {
    if (skipped_ += weight; skipped_ < least_weight)
        return;
    std::shared_ptr<SampledProcess>& sampled = live_[process.pid];
    if (!sampled)
        sampled = std::make_shared<SampledProcess>(SampledProcess{&process});
    std::vector<SampledFrame>& frames =
        kept_.emplace_back(Kept{now, std::exchange(skipped_, {}).count(), sampled}).frames;
    stack = stack.first(std::min(stack.size(), deepest_stack));
    frames.reserve(stack.size());
    for (const std::uint64_t address : std::views::reverse(stack))
        frames.push_back(process.stack_reader() ? frame_at(address, process, instances,
                                                           frames.empty() ? nullptr : &frames.back())
                                                : SampledFrame{.address = address});
    frames_ += frames.size();
    trim(now);
}

void RecentSamples::ended(const Process& process) {
    if (const auto node = live_.extract(process.pid))
        *node.mapped() = {.facts = process.identified ? process.facts : KernelFacts()};
}

void RecentSamples::trim(Time now) {
    while (kept_.size() > most_samples || frames_ > most_frames ||
           (!kept_.empty() && now > kept_.front().time + kept_for)) {
        frames_ -= kept_.front().frames.size();
        kept_.pop_front();
    }
}

} // namespace halo
