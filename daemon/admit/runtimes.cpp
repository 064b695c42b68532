#include "admit/runtimes.hpp"

#include "base/descriptor.hpp"
#include "base/error.hpp"

#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>

namespace halo {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr std::size_t largest_file = 4 << 20;
constexpr std::size_t longest_name = 512;
constexpr std::size_t id_length = 64;

std::vector<std::string> words_of(const std::string& text, char separator) {
    std::vector<std::string> words;
    std::istringstream stream(text);
    for (std::string word; std::getline(stream, word, separator);)
        words.push_back(word);
    return words;
}

/// Every runtime names a container's cgroup after its ID. Deeper names are the container's own choice.
std::string first_id_in(const std::string& cgroup) {
    constexpr char digits[] = "0123456789abcdef";
    for (std::size_t start = 0; (start = cgroup.find_first_of(digits, start)) != cgroup.npos;) {
        const std::size_t end = std::min(cgroup.find_first_not_of(digits, start), cgroup.size());
        if (end - start == id_length)
            return cgroup.substr(start, id_length);
        start = end;
    }
    return "";
}

std::string text_at(const Json& object, const char* key) {
    const auto found = object.find(key);
    return found != object.end() && found->is_string() ? found->get<std::string>().substr(0, longest_name)
                                                       : "";
}

} // namespace

std::optional<Supervisor> Supervisor::at(const fs::path& directory, const KernelFacts& facts,
                                         const std::string& cgroup) {
    const std::string program = fs::path(facts.exe).filename();
    Supervisor supervisor;
    supervisor.is_conmon_ = program == "conmon";
    if (!supervisor.is_conmon_ && !program.starts_with("containerd-shim"))
        return std::nullopt;
    supervisor.directory_ = directory;
    supervisor.owner_ = facts.real_uid;
    supervisor.arguments_ = words_of(read_file(directory / "cmdline"), '\0');
    // One shim serves all the containers of a pod.
    supervisor.id_ = supervisor.is_conmon_ ? supervisor.option("-c") : first_id_in(cgroup);
    if (supervisor.id_.empty())
        supervisor.id_ = supervisor.option("-id");
    return supervisor.id_.empty() ? std::nullopt : std::optional(std::move(supervisor));
}

std::string Supervisor::option(std::string_view name) const {
    const auto found = std::ranges::find(arguments_, name);
    return arguments_.end() - found < 2 ? "" : found[1].substr(0, PATH_MAX);
}

/// Any user can start a program that looks like a supervisor, and must not learn of others' files by that.
std::string Supervisor::read(const fs::path& file) const {
    const Descriptor opened = Descriptor::open_regular(directory_ / "root", file);
    struct stat status{};
    check(fstat(opened.get(), &status), "examine a container's description");
    if (owner_ != 0 && status.st_uid != owner_)
        throw Error("{} belongs to another user than its container", file.string());
    return opened.read_all(largest_file);
}

Supervisor::Names Supervisor::from_conmon() const {
    // The bundle is STORE/ID/userdata, or lies below that for a command that joins the container.
    fs::path home = option("-b");
    while (home.has_relative_path() && home.filename() != id_)
        home = home.parent_path();
    if (option("-n").starts_with("k8s_")) {
        const Json notes = Json::parse(read(home / "userdata/config.json")).value("annotations", Json());
        if (notes.contains("io.kubernetes.cri-o.ImageRef"))
            return {option("-n"), text_at(notes, "io.kubernetes.cri-o.ImageName"),
                    text_at(notes, "io.kubernetes.cri-o.ImageRef")};
    }
    for (const char* list : {"containers.json", "volatile-containers.json"}) {
        Json entries;
        try {
            entries = Json::parse(read(home.parent_path() / list));
        } catch (const Error&) {
            continue; // A store need not have both.
        }
        for (const Json& entry : entries)
            if (text_at(entry, "id") == id_)
                return {option("-n"), text_at(Json::parse(entry.value("metadata", "{}")), "image-name"),
                        text_at(entry, "image")};
    }
    throw Error("the store at {} does not list it", home.parent_path().string());
}

Supervisor::Names Supervisor::from_shim() const {
    // A shim works in the bundle of its first container, beside those of the others.
    const Json bundle =
        Json::parse(read(fs::read_symlink(directory_ / "cwd").parent_path() / id_ / "config.json"));
    if (option("-namespace") == "k8s.io") {
        const Json& notes = bundle.at("annotations");
        const std::string tenant = text_at(notes, "io.kubernetes.cri.sandbox-namespace");
        return {.container = fmt::format("{}/{}/{}", tenant, text_at(notes, "io.kubernetes.cri.sandbox-name"),
                                         text_at(notes, "io.kubernetes.cri.container-name")),
                .image = text_at(notes, "io.kubernetes.cri.image-name"),
                .tenant = tenant};
    }
    // Docker mounts a few files from the directory in which it keeps its record of the container.
    for (const Json& mount : bundle.at("mounts"))
        if (const fs::path home = fs::path(mount.value("source", "")).parent_path();
            home.filename() == id_ && home.parent_path().filename() == "containers") {
            const Json record = Json::parse(read(home / "config.v2.json"));
            return {fs::path(text_at(record, "Name")).relative_path(), text_at(record.at("Config"), "Image"),
                    text_at(record, "Image")};
        }
    if (option("-namespace") == "moby")
        throw Error("it mounts no file of Docker's record");
    return {.container = id_};
}

Container Supervisor::bare() const {
    return {.name = is_conmon_ ? option("-n").substr(0, longest_name)
                               : id_.substr(0, id_.size() == id_length ? 12 : longest_name),
            .owner = owner_,
            .realm = fmt::format("{} container {}", owner_, id_),
            .is_undescribed = true};
}

Container Supervisor::described() const try {
    Names names = is_conmon_ ? from_conmon() : from_shim();
    // CRI-O and Docker call Kubernetes' containers k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT.
    if (const auto parts = words_of(names.container, '_'); parts.size() == 6 && parts[0] == "k8s") {
        names.container = fmt::format("{}/{}/{}", parts[3], parts[2], parts[1]);
        names.tenant = parts[3];
    }
    const std::string& image = names.image_id.empty() ? names.image : names.image_id;
    return {.name = names.container.substr(0, longest_name),
            .image = names.image,
            .owner = owner_,
            .realm =
                image.empty() ? bare().realm : fmt::format("{} image {} in {}", owner_, image, names.tenant)};
} catch (const Json::exception& error) {
    throw Error("its description is not as expected: {}", error.what());
} catch (const fs::filesystem_error& error) {
    throw Error("{}", error.what());
}

} // namespace halo
