#include "policy/globs.hpp"

#include "base/error.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

namespace halo {
namespace {

using Globs = std::vector<std::string>;

bool holds_any(std::string_view glob, std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return glob.find(part) != glob.npos; });
}

Error not_one_glob(const std::string& glob) {
    return Error("\"{}\" is not one glob: only *, ? and [...] are special in one, and several make a list, "
                 "like [\"a\", \"b\"]",
                 glob);
}

Globs plain(Globs globs) {
    for (const std::string& glob : globs)
        if (glob.empty() || glob.starts_with(' ') || glob.ends_with(' '))
            throw Error("the glob \"{}\" is empty or padded with spaces", glob);
        else if (holds_any(glob, {"\u00a0", "\u200b", "\ufeff"}))
            throw Error("the glob \"{}\" has an invisible character; type it again", glob);
        else if (glob.starts_with('^') || holds_any(glob, {"\n", "\r", "\t"}))
            throw not_one_glob(glob);
    return globs;
}

/// For names that have no commas of their own, "a,b" is a list.
Globs split(const Assignment& assignment) {
    Globs globs;
    for (const std::string& value : plain(assignment.values)) {
        const Globs items = split_list(value);
        if (items.empty() || (items.size() > 1 && holds_any(value, {"{"}) && !holds_any(value, {"{lambda"})))
            throw not_one_glob(value);
        globs.insert(globs.end(), items.begin(), items.end());
    }
    return globs;
}

/// An empty list would read as "anything" to the matcher and as "nothing" to its author.
Globs conditions(Globs globs) {
    if (globs.empty())
        throw Error("the list is empty; name something or remove the key");
    return globs;
}

/// For names that hold no space or separator of their own.
Globs single_words(const Assignment& assignment) {
    Globs globs = conditions(split(assignment));
    for (const std::string& glob : globs)
        if (holds_any(glob, {" ", ";", "|", "{"}))
            throw not_one_glob(glob);
    return globs;
}

} // namespace

Globs path_globs(const Assignment& assignment) {
    for (const std::string& glob : conditions(plain(assignment.values))) {
        if (!glob.starts_with('/') && !glob.starts_with('*'))
            throw Error("\"{0}\" is not an absolute path; give the whole path, or \"*/{0}\"", glob);
        std::error_code missing;
        if (glob.ends_with('/') || std::filesystem::is_directory(glob, missing))
            throw Error("\"{}\" is a directory; for all that lies below it, write \"{}\"", glob,
                        (std::filesystem::path(glob) / "*").string());
        if (std::filesystem::exists(glob, missing))
            continue;
        if (holds_any(glob, {" --"}))
            throw Error("\"{}\" has arguments; give only the program's path", glob);
        if (holds_any(glob, {",/", ",*/", ", *", " /", " */", ";/", ":/", "|"}) ||
            (holds_any(glob, {"{"}) && holds_any(glob, {","})))
            throw not_one_glob(glob);
    }
    return assignment.values;
}

Globs unit_globs(const Assignment& assignment) {
    constexpr std::array without_processes{".slice", ".target", ".timer", ".path"};
    Globs globs = single_words(assignment);
    for (const std::string& glob : globs) {
        if (glob.find('.') == glob.npos && !glob.ends_with('*'))
            throw Error("\"{0}\" lacks the unit's type; did you mean \"{0}.service\"?", glob);
        if (holds_any(glob, {"/"}) ||
            std::ranges::any_of(without_processes, [&](const char* type) { return glob.ends_with(type); }))
            throw Error("\"{}\" is the unit of no process; give the name of a service or a scope", glob);
        if (const std::size_t at = glob.find("@."); at != glob.npos)
            throw Error("\"{}\" is a template; for all its instances, write \"{}\"", glob,
                        std::string(glob).insert(at + 1, "*"));
    }
    return globs;
}

Globs user_globs(const Assignment& assignment) {
    Globs globs = conditions(split(assignment));
    for (const std::string& glob : globs) {
        // The names of a Windows domain may hold spaces.
        if (holds_any(glob, {";", "|", "{"}) || (holds_any(glob, {" "}) && !holds_any(glob, {"\\", "@"})))
            throw not_one_glob(glob);
        if (glob.starts_with('@') || glob.starts_with('%') ||
            (holds_any(glob, {":"}) && !holds_any(glob, {"[:"})))
            throw Error("\"{}\" names a group; give only users", glob);
    }
    return globs;
}

Globs container_globs(const Assignment& assignment) {
    Globs globs = single_words(assignment);
    for (const std::string& glob : globs) {
        if (glob.starts_with('/') || glob.ends_with('/') || holds_any(glob, {"://"}))
            throw Error("\"{}\" is a path or a URL; give the name that the container's runtime shows", glob);
    }
    return globs;
}

Globs cgroup_globs(const Assignment& assignment) {
    Globs globs = single_words(assignment);
    for (std::string& glob : globs) {
        if ((!glob.starts_with('/') && !glob.starts_with('*')) || glob.starts_with("/sys/fs/cgroup"))
            throw Error("\"{}\" is not a path as /proc/PID/cgroup has it; write it like \"/machine.slice\"",
                        glob);
        glob.erase(std::max<std::size_t>(glob.find_last_not_of('/') + 1, 1));
    }
    return globs;
}

Globs function_globs(const Assignment& assignment) {
    Globs globs = split(assignment);
    for (const std::string& glob : globs)
        // The name of a C++ function may hold almost anything after these.
        if (!holds_any(glob, {"(", ")", "<", ">", "operator", "{lambda", "{unnamed"}) &&
            holds_any(glob, {" ", ";", "|", "{", ".", "/"}))
            throw not_one_glob(glob);
    return globs;
}

} // namespace halo
