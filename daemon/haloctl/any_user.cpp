// Preloaded into the private dbus-daemon, and nothing else.

#include <pwd.h>
#include <sys/resource.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

// Version 1.14 turns away a user ID that has no account, whatever its policy says, and the processes of a
// command may take any ID. That bus's policy and halod go by the number alone, so every number can have an
// account.
extern "C" int getpwuid_r(uid_t uid, passwd* account, char* buffer, size_t size, passwd** result) {
    *result = nullptr;
    const size_t length = std::snprintf(buffer, size, "%u", uid);
    if (length >= size)
        return ERANGE;
    char* const empty = buffer + length;
    *account = {.pw_name = buffer,
                .pw_passwd = empty,
                .pw_uid = uid,
                .pw_gid = uid,
                .pw_gecos = empty,
                .pw_dir = empty,
                .pw_shell = empty};
    *result = account;
    return 0;
}

// As root it asks for more descriptors than a container allows, complains, and then keeps its low soft limit.
extern "C" int setrlimit(int number, const rlimit* wanted) noexcept {
    const auto resource = static_cast<__rlimit_resource>(number);
    rlimit limit{};
    if (prlimit(0, resource, nullptr, &limit) < 0)
        return -1;
    limit.rlim_cur = std::min(wanted->rlim_cur, limit.rlim_max);
    return prlimit(0, resource, &limit, nullptr);
}
