#!/bin/bash
# One Lua interpreter, linked statically to its library. It runs a mix of tasks for each line of its input.

compile() {
    unpack lua5.4
    mkdir debian/libtool
    cp debian/configure.ac debian/libtool
    (cd debian/libtool && LIBTOOLIZE='libtoolize -i' autoreconf -f -i && ./configure)
    # The version script names a symbol that only the executable has, which lld refuses unless it is told otherwise.
    export DEB_LDFLAGS_APPEND=-Wl,--undefined-version
    make linux-readline LIBTOOL="$PWD/debian/libtool/libtool" CC="$CC -std=gnu99" CXX="$CXX" MYLIBS=
    cp src/lua5.4 "$ROOT/usr/bin"
}

serve() {
    launch "$ROOT/usr/bin/lua5.4" tasks.lua
}
