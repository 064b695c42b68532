#include "report/hot_functions.hpp"

namespace halo {

std::vector<Note> hottest_in(const ImagePlan& plan, const PooledProfile& profile, const Catalog& catalog) {
    std::multimap<double, const FunctionRecord*, std::greater<>> by_work;
    for (const Shard& shard : plan.shards)
        for (const ShardFunction& member : shard.members)
            if (const FunctionRecord* record = catalog.at(member.entry))
                by_work.emplace(profile.functions().at(member.entry).work(), record);
    const double total = profile.work();
    std::vector<Note> notes;
    for (const auto& [work, record] : by_work)
        if (notes.size() < Note::max_count)
            notes.push_back(
                {.function = catalog.symbol(*record).substr(0, Note::max_text_size), .share = work / total});
    return notes;
}

} // namespace halo
