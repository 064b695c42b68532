#include "admit/arrivals.hpp"

namespace halo {
namespace {

constexpr unsigned telling_runs = 4;

} // namespace

void Arrivals::expect(const std::string& exe) {
    const std::string name = Sampler::name_of(exe);
    sampler_.expect(name, !is_brief(name));
}

bool Arrivals::is_brief(const std::string& name) const {
    const auto found = brief_runs_.find(name);
    return found != brief_runs_.end() && found->second == telling_runs;
}

void Arrivals::ended(const std::string& name, Seconds age) {
    const bool was_brief = is_brief(name);
    if (age >= brief_run)
        brief_runs_.erase(name);
    else if (!was_brief)
        ++brief_runs_[name];
    if (is_brief(name) != was_brief)
        sampler_.expect(name, was_brief);
}

} // namespace halo
