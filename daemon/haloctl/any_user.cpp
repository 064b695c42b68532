// Preloaded into the private dbus-daemon, and nothing else. Version 1.14 turns away a user ID that has no
// account, whatever its policy says, and the processes of a command may take any ID. That bus's policy and
// halod go by the number alone, so every number can have an account.

#include <pwd.h>

#include <cerrno>
#include <cstdio>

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
