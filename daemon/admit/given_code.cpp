#include "admit/given_code.hpp"

#include <algorithm>
#include <utility>

namespace halo {

void GivenCode::note(Code code) {
    std::erase_if(code_,
                  [&](const Code& each) { return each.section == code.section && each.range == code.range; });
    end_trial(code.section);
    code_.push_back(std::move(code));
    ++revision_;
}

void GivenCode::end_trial(const std::string& section) {
    for (Code& each : code_)
        if (each.section == section && std::exchange(each.on_trial, false))
            ++revision_;
}

const GivenCode::Code* GivenCode::at(std::uint64_t address) const {
    const auto found =
        std::ranges::find_if(code_, [&](const Code& each) { return each.range.contains(address); });
    return found == code_.end() ? nullptr : &*found;
}

const GivenCode::Code* GivenCode::newest() const {
    const auto on_trial = std::ranges::find_if(code_, &Code::on_trial);
    return on_trial != code_.end() ? &*on_trial : code_.empty() ? nullptr : &code_.back();
}

AddressRange GivenCode::span() const {
    AddressRange span;
    for (const Code& each : code_)
        if (each.range.size() != 0)
            span = {std::min(span.size() != 0 ? span.start : each.range.start, each.range.start),
                    std::max(span.end, each.range.end)};
    return span;
}

} // namespace halo
