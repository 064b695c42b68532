#include "report/journal.hpp"

#include "base/log.hpp"
#include "base/text.hpp"

#include <array>

namespace halo {

void journal(Event event, const SectionStatus& section, pid_t pid, std::string_view message) {
    constexpr std::array message_ids{"f9fe80351cf64cc1b8c44021b6169c07", "8cc869eded4f4e3cad8886cec524f606",
                                     "a35ff321e4584a1ead08a15f3bc817db"};
    log::Fields fields{{"MESSAGE_ID", message_ids.at(static_cast<std::size_t>(event))},
                       {"HALO_EXE", section.exe},
                       {"HALO_SECTION", section.id},
                       {"HALO_ROOT", section.root},
                       {"HALO_SPEEDUP", fmt::format("{:.3f}", section.speedup)},
                       {"HALO_CONFIGURATION", section.configuration}};
    if (pid != 0)
        fields.emplace_back("HALO_PID", std::to_string(pid));
    log::write(event == Event::Quarantined ? log::Level::Warning : log::Level::Info, message,
               std::move(fields));
}

void journal(const Quarantines::Begun& begun) {
    const Quarantine& quarantine = begun.quarantine;
    journal(Event::Quarantined,
            {.id = quarantine.section,
             .exe = quarantine.exe,
             .root = quarantine.root,
             .configuration = quarantine.configuration},
            begun.pid,
            fmt::format("{} is quarantined: {}; it keeps its original code until `haloctl forget {}`",
                        quarantine.exe, cause_of(quarantine), shell_word(quarantine.exe)));
}

} // namespace halo
