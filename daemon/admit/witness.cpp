#include "admit/witness.hpp"

#include "base/descriptor.hpp"
#include "base/digest.hpp"
#include "base/error.hpp"
#include "base/kernel_facts.hpp"
#include "base/owned.hpp"
#include "bpf/witness.h"
#include "bpf/witness.skel.h"
#include "sample/bpf_support.hpp"

#include <bpf/bpf.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include <algorithm>
#include <csignal>
#include <set>

namespace halo {
namespace {

namespace fs = std::filesystem;

void mount_unless_there(const fs::path& pins) {
    struct statfs system{};
    if (statfs(pins.c_str(), &system) < 0 || system.f_type != BPF_FS_MAGIC)
        check(mount("bpf", pins.c_str(), "bpf", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700"),
              "mount a BPF file system at " + pins.string());
}

template <typename Key>
std::set<Key> keys_of(const bpf_map* map) {
    std::set<Key> keys;
    for (Key key{}; bpf_map_get_next_key(bpf_map__fd(map), keys.empty() ? nullptr : &key, &key) == 0;)
        keys.insert(key);
    return keys;
}

template <typename Key, typename Value>
bool look_up(const bpf_map* map, Key key, Value& value) {
    return bpf_map_lookup_elem(bpf_map__fd(map), &key, &value) == 0;
}

/// Equal dossiers share an entry.
std::uint64_t id_of(const halo_dossier& dossier) {
    const std::string_view used(reinterpret_cast<const char*>(&dossier),
                                offsetof(halo_dossier, bytes) + dossier.size);
    return std::stoull(digest(used).substr(0, 16), nullptr, 16);
}

} // namespace

struct Witness::State {
    Owned<witness_bpf, witness_bpf__destroy> programs;
    fs::path directory;
    Descriptor lock; ///< shared with a halod that is started by mistake beside this one
    bool has_litter = true;
};

Witness::Witness(const fs::path& pins, const fs::path& state_directory) : state_(std::make_unique<State>()) {
    prepare_bpf();
    mount_unless_there(pins);
    const fs::path& directory = state_->directory =
        pins / fmt::format("halo-{}-{}-{}", int{HALO_WITNESS_VERSION}, own_pid_namespace(),
                           digest(fs::canonical(state_directory).native()).substr(0, 16));
    fs::create_directory(directory);
    state_->lock = Descriptor::open(directory);
    check(flock(state_->lock.get(), LOCK_SH), "lock " + directory.string());

    state_->programs.reset(witness_bpf__open());
    witness_bpf* programs = state_->programs.get();
    check_bpf(programs != nullptr, "open the eBPF witness");
    programs->rodata->pid_namespace_inode = own_pid_namespace();
    // libbpf takes over a map that is pinned already.
    for (bpf_map* map : {programs->maps.subjects, programs->maps.dossiers, programs->maps.crashes})
        bpf_map__set_pin_path(map, (directory / bpf_map__name(map)).c_str());
    check_bpf(witness_bpf__load(programs) == 0 && witness_bpf__attach(programs) == 0,
              "load the eBPF witness");

    // Those of an earlier halod run until these replace them, and it does no harm that both do.
    for (const auto& [name, link] :
         {std::pair("inherit", programs->links.inherit), std::pair("dismiss", programs->links.dismiss),
          std::pair("note_fault", programs->links.note_fault), std::pair("judge", programs->links.judge)}) {
        const fs::path draft = directory / "draft";
        fs::remove(draft);
        check_bpf(bpf_obj_pin(bpf_link__fd(link), draft.c_str()) == 0, "pin the eBPF witness");
        fs::rename(draft, directory / name);
    }
}

Witness::~Witness() {
    const auto& maps = state_->programs->maps;
    const auto is_alive = [](pid_t pid) { return kill(pid, 0) == 0; };
    if (std::error_code ignored; std::ranges::none_of(keys_of<pid_t>(maps.subjects), is_alive) &&
                                 keys_of<std::uint64_t>(maps.crashes).empty() &&
                                 flock(state_->lock.get(), LOCK_EX | LOCK_NB) == 0)
        fs::remove_all(state_->directory, ignored);
}

void Witness::watch(pid_t pid, const std::vector<AddressRange>& code, std::string_view text) {
    halo_dossier dossier{};
    if (text.size() > sizeof dossier.bytes)
        throw Error("its dossier is over the limit of {} bytes", sizeof dossier.bytes);
    dossier.size = text.copy(dossier.bytes, text.size());
    for (std::size_t i = 0; i < std::min(code.size(), std::size(dossier.code)); ++i)
        dossier.code[i] = {code[i].start, code[i].end};

    const auto& maps = state_->programs->maps;
    const halo_subject subject{.dossier = id_of(dossier)};
    state_->has_litter = true;
    const int filed =
        bpf_map_update_elem(bpf_map__fd(maps.dossiers), &subject.dossier, &dossier, BPF_NOEXIST);
    check(filed == -EEXIST ? 0 : filed, "file its dossier");
    check(bpf_map_update_elem(bpf_map__fd(maps.subjects), &pid, &subject, BPF_ANY), "name it to the witness");
}

void Witness::unwatch(pid_t pid) {
    state_->has_litter |= bpf_map_delete_elem(bpf_map__fd(state_->programs->maps.subjects), &pid) == 0;
}

std::vector<Witness::Crash> Witness::crashes() const {
    const auto& maps = state_->programs->maps;
    std::vector<Crash> crashes;
    for (const std::uint64_t id : keys_of<std::uint64_t>(maps.crashes)) {
        halo_crash crash{};
        halo_dossier dossier{};
        look_up(maps.crashes, id, crash);
        look_up(maps.dossiers, id, dossier);
        timespec since_boot{};
        clock_gettime(CLOCK_BOOTTIME, &since_boot);
        crashes.push_back({.id = id,
                           .pid = static_cast<pid_t>(crash.pid),
                           .signal = static_cast<int>(crash.signal),
                           .time = std::time(nullptr) - since_boot.tv_sec +
                                   static_cast<std::time_t>(crash.since_boot_ns / 1'000'000'000),
                           .dossier = {dossier.bytes, dossier.size}});
    }
    return crashes;
}

void Witness::dismiss(const Crash& crash) {
    bpf_map_delete_elem(bpf_map__fd(state_->programs->maps.crashes), &crash.id);
    state_->has_litter = true;
}

void Witness::tidy() {
    if (!std::exchange(state_->has_litter, false))
        return;
    const auto& maps = state_->programs->maps;
    std::set<std::uint64_t> unused = keys_of<std::uint64_t>(maps.dossiers);
    for (const pid_t pid : keys_of<pid_t>(maps.subjects))
        if (halo_subject subject{}; look_up(maps.subjects, pid, subject))
            unused.erase(subject.dossier);
    for (const std::uint64_t id : keys_of<std::uint64_t>(maps.crashes))
        unused.erase(id);
    for (const std::uint64_t id : unused)
        bpf_map_delete_elem(bpf_map__fd(maps.dossiers), &id);
}

} // namespace halo
