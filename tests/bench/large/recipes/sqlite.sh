#!/bin/bash
# One SQLite shell with libsqlite3.so, which Debian builds from separate files. A lap fills, queries and drops a database.

compile() {
    unpack sqlite3
    CFLAGS+=" -fno-strict-aliasing $(grep -o -- '-DSQLITE_[A-Z0-9_=]*' debian/rules | xargs)"
    sh ./configure --prefix=/usr --enable-threadsafe --enable-load-extension --enable-fts4 --enable-fts5 \
        --disable-amalgamation --disable-static --disable-tcl
    make clean
    make sqlite3
    cp .libs/sqlite3 "$ROOT/usr/bin"
    mkdir "$ROOT/usr/lib"
    cp -a .libs/libsqlite3.so* "$ROOT/usr/lib"
}

serve() {
    launch "$ROOT/usr/bin/sqlite3" -batch -bail :memory:
}

lap() {
    ask '.read shop.sql' '.print end'
}
