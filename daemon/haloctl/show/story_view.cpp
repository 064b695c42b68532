#include "haloctl/show/story_view.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "haloctl/show/plain_words.hpp"
#include "haloctl/text/table.hpp"
#include "haloctl/text/words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace halo {
namespace {

constexpr std::size_t most_suggested = 5;
constexpr double least_likeness = 0.5;
/// A trial does not tell smaller gains from none.
constexpr double least_gain = 1.02;
/// Of each kind.
constexpr unsigned most_changes = 8;
constexpr std::size_t most_functions = 25;

/// The share of the word's pairs of letters that occur in the text, whatever their case.
double likeness(std::string word, std::string text) {
    for (std::string* each : {&word, &text})
        std::ranges::transform(*each, each->begin(), [](unsigned char c) { return std::tolower(c); });
    double found = 0;
    for (std::size_t at = 0; at + 1 < word.size(); ++at)
        found += text.find(word.substr(at, 2)) != text.npos;
    return word.size() < 2 ? 0 : found / static_cast<double>(word.size() - 1);
}

std::string listed(const std::vector<const SectionStatus*>& sections) {
    std::vector<std::string> names;
    for (const SectionStatus* section : sections)
        if (names.size() < most_suggested)
            names.push_back(fmt::format("{} ({} in {})", section->id.substr(0, 8),
                                        shortened(section->root, 80), file_name(section->exe)));
    return fmt::format("{}{}", fmt::join(names, ", "), sections.size() > names.size() ? " and more" : "");
}

std::string interval(double low, double high) {
    return fmt::format("{:.2f} to {:.2f}", low, high);
}

std::string place_of(const Note& note) {
    return note.file.empty() ? "" : note.line == 0 ? note.file : fmt::format("{}:{}", note.file, note.line);
}

std::string share_of(const Note& note) {
    return note.share > 0 ? fmt::format("{:.0f}%", 100 * note.share) : "";
}

std::string heading(const SectionStory& story, Painter paint) {
    const SectionStatus& section = story.section;
    std::string text = fmt::format("{} {}\n", paint(style_of(section.state), "●"),
                                   paint(style::bold, section.id + " - " + section.root));
    const auto line = [&](std::string_view label, const std::string& value) {
        text += fmt::format("{:>11}: {}\n", label, printable(value));
    };
    line("Program",
         fmt::format("{} ({})", placed(section.exe, section.container_image), user_name(section.uid)));
    line("State", section.state + (section.reason ? ": " + *section.reason : ""));
    line("CPU", fmt::format("{:.0f}% of one core", section.cpu_percent));
    if (!section.configuration.empty()) {
        line("Speed-up", fmt::format("{:.2f}x{}", section.speedup,
                                     story.low && story.high
                                         ? " (90% interval: " + interval(*story.low, *story.high) + ")"
                                         : ""));
        line("Winner", section.configuration);
    }
    if (section.trial)
        line("Trial", trial_text(*section.trial));
    return text;
}

std::vector<Row> effect_rows(const SectionStory& story) {
    if (story.effects.empty())
        return {{{story.withheld ? "Not measured: that starts when the program's user or root asks."
                                 : "This will be measured once the search has converged; ask again then."},
                 style::dim}};
    std::vector<Effect> effects = story.effects;
    std::ranges::sort(effects, std::greater(),
                      [](const Effect& each) { return std::tie(each.gain, each.knob); });

    std::vector<Row> rows;
    std::map<std::string_view, std::vector<std::string>> others;
    for (const Effect& effect : effects) {
        const std::string setting = fmt::format("{}={}", effect.knob, effect.value);
        const bool helps = effect.low > 1 && effect.gain >= least_gain;
        const bool harms = effect.high < 1 && effect.gain <= 1 / least_gain;
        if (helps || harms)
            rows.push_back(
                {{fmt::format("{:.2f}x", effect.gain), interval(effect.low, effect.high),
                  fmt::format("from {} ({}, against {})", plain_words(effect), setting, effect.instead)},
                 helps ? style::green : style::yellow});
        else
            others[effect.state == "measured" ? "No clear effect"
                   : effect.state == "same"   ? "Same code without"
                   : effect.state == "failed" ? "Does not compile without"
                                              : "Yet to be measured while the program runs; ask again soon"]
                .push_back(setting);
    }
    if (!rows.empty())
        rows.insert(rows.begin(), {{"GAIN", "90% INTERVAL", "OVER THE WINNER WITHOUT IT"}, style::dim});
    for (const auto& [verdict, settings] : others)
        rows.push_back({{fmt::format("{}: {}", verdict, fmt::join(settings, " "))}});
    return rows;
}

std::vector<Row> change_rows(const SectionStory& story) {
    std::vector<Row> rows;
    std::map<Note::Kind, unsigned> counts;
    std::size_t left_out = 0;
    for (const Note& note : story.notes) {
        if (note.kind == Note::Kind::Function)
            continue;
        if (++counts[note.kind] > most_changes)
            ++left_out;
        else
            rows.push_back(
                {{share_of(note), fmt::format("{}, in {}{}", plain_words(note), note.function,
                                              note.file.empty() ? "" : " at " + file_name(place_of(note)))}});
    }
    if (left_out != 0)
        rows.push_back({{fmt::format("and {} more, which --json lists", left_out)}, style::dim});
    if (story.withheld && counts.contains(Note::Kind::Constant))
        rows.push_back(
            {{"The constants' values are shown only to the program's user and root."}, style::dim});
    if (!rows.empty())
        rows.insert(rows.begin(), {{"WORK", "CHANGE"}, style::dim});
    return rows;
}

std::vector<Row> function_rows(const SectionStory& story) {
    std::vector<const Note*> functions;
    std::vector<std::string> names;
    for (const Note& note : story.notes) {
        if (note.kind == Note::Kind::Function) {
            functions.push_back(&note);
            names.push_back(note.function);
        }
    }
    names = guarded_short_names(std::move(names));
    std::vector<Row> rows;
    for (std::size_t index = 0; index < std::min(names.size(), most_functions); ++index) {
        const Note& note = *functions[index];
        rows.push_back({{share_of(note), names[index] + (note.file.empty() ? "" : "  " + place_of(note))}});
    }
    if (names.size() > most_functions)
        rows.push_back(
            {{fmt::format("and {} more, which --json lists", names.size() - most_functions)}, style::dim});
    if (!rows.empty() && !story.section.configuration.empty() && !story.section.is_image &&
        functions.front()->file.empty())
        rows.push_back({{"Build with -g to see source lines."}, style::dim});
    if (!rows.empty())
        rows.insert(rows.begin(), {{"WORK", "FUNCTION"}, style::dim});
    return rows;
}

std::vector<Row> trial_rows(const SectionStory& story) {
    std::vector<Row> rows;
    for (const TrialRecord& trial : story.trials) {
        const TrialStatus& status = trial.race;
        const bool is_audit = status.purpose == "audit";
        rows.push_back(
            {{local_time(trial.time, "%b %d %T"), trial.outcome, fmt::format("{:.2f}x", status.ratio),
              interval(trial.low, trial.high), std::to_string(status.pairs),
              fmt::format("{:.2f}x", trial.speedup), status.challenger + (is_audit ? ", in an audit" : "")},
             trial.outcome == "won" && !is_audit ? style::green : ""});
    }
    if (!rows.empty())
        rows.insert(
            rows.begin(),
            {{"TIME", "RESULT", "SPEED", "90% INTERVAL", "PAIRS", "SPEED-UP", "CHALLENGER"}, style::dim});
    if (story.section.trials > story.trials.size())
        rows.push_back(
            {{fmt::format("and {} that are no longer kept", story.section.trials - story.trials.size())},
             style::dim});
    return rows;
}

} // namespace

std::string find_section(const Status& status, const std::string& word) {
    const auto select = [&](const auto& holds) {
        std::vector<const SectionStatus*> selected;
        for (const SectionStatus& section : status.sections)
            if (holds(section))
                selected.push_back(&section);
        return selected;
    };
    // A name such as "add" is also hexadecimal.
    auto found =
        select([&](const auto& each) { return each.root == word || each.root.ends_with("::" + word); });
    if (found.empty() && !word.empty())
        found = select([&](const auto& each) { return each.id.starts_with(word); });
    if (found.size() == 1)
        return found.front()->id;
    if (!found.empty())
        throw Error("\"{}\" stands for {}; give the ID of one: {}", word, counted(found.size(), "section"),
                    listed(found));

    const auto nearness = [&](const SectionStatus* each) {
        return std::max(
            {likeness(word, each->root), likeness(word, each->id), likeness(word, file_name(each->exe))});
    };
    found = select([&](const auto& each) { return nearness(&each) >= least_likeness; });
    std::ranges::sort(found, {}, [&](const auto* each) { return std::pair(-nearness(each), each); });
    if (!found.empty())
        throw Error("there is no section \"{}\"; did you mean {}?", word, listed(found));
    throw Error("there is no section \"{}\"; {}{}", word,
                status.sections.empty() ? "halod has none now"
                                        : "there are " + listed(select([](const auto&) { return true; })),
                status.partial ? "; use sudo for other users'" : "");
}

std::string story_text(const SectionStory& story, bool colour) {
    const Painter paint{colour};
    std::string text = heading(story, paint);
    const auto add = [&](std::string_view title, std::string_view alignment, const std::vector<Row>& rows) {
        if (!rows.empty())
            text += fmt::format("\n{}\n{}", paint(style::bold, title), table(rows, alignment, paint));
    };
    if (!story.section.configuration.empty() && !story.section.is_image)
        add("Why it is faster", "><", effect_rows(story));
    add("What the compiler did", ">", change_rows(story));
    add("Functions", ">", function_rows(story));
    add("Trials, each against the code that was in", "<<><>>", trial_rows(story));
    return text;
}

} // namespace halo
