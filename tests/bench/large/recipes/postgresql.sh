#!/bin/bash
# PostgreSQL 15 on a Unix socket. Each lap is a new run of pgbench, and so has new backends. The main load only selects.
# The load "mixed" is pgbench's default, which also writes, and "connect" opens a connection for each select.

export LTO=thin OTHER_LOADS='mixed connect'

compile() {
    unpack postgresql-15
    ./configure --prefix=/usr/lib/postgresql --disable-rpath --with-openssl --with-icu --without-readline \
        --with-system-tzdata=/usr/share/zoneinfo CFLAGS="$CFLAGS -fno-omit-frame-pointer"
    make -C src/backend generated-headers
    local part
    for part in port common backend backend/snowball include interfaces/libpq pl/plpgsql bin/{initdb,psql,pgbench}; do
        make -C "src/$part" install DESTDIR="$ROOT"
    done
}

client() { # PROGRAM ARGUMENT...
    PGHOST=$RUN PGPORT=5432 PGUSER=bench PGDATABASE=postgres LD_LIBRARY_PATH=$PLAIN/usr/lib/postgresql/lib \
        timeout 120 "$PLAIN/usr/lib/postgresql/bin/$1" "${@:2}"
}

# The plain build loads the tables, so that neither Halo nor the peer's profile sees that work.
prepare() {
    local bin=$PLAIN/usr/lib/postgresql/bin
    as_account "$bin/initdb" --no-sync --auth trust --username bench --locale C.UTF-8 data >prepare.log
    cat postgresql.conf - <<<"unix_socket_directories = '$RUN'" >>data/postgresql.conf
    as_account "$bin/postgres" -D data >log 2>&1 &
    trap 'kill -INT "$(head -n 1 data/postmaster.pid)"' EXIT
    await client psql -Xc ''
    client pgbench --initialize --init-steps dtGvp --scale 5 >>prepare.log 2>&1
    kill -INT "$(head -n 1 data/postmaster.pid)"
    trap - EXIT
    wait
}

serve() {
    launch "$ROOT/usr/lib/postgresql/bin/postgres" -D data
    await client psql -Xc ''
}

transactions() {
    case $LOAD in
    '') echo 12000 ;;
    mixed) echo 2000 ;;
    connect) echo 240 ;;
    esac
}

lap() {
    local options=(--no-vacuum --random-seed 1 --client 4 --transactions $(($(transactions) / 4)))
    case $LOAD in
    '') options+=(--select-only) ;;
    mixed) client psql -Xq -v ON_ERROR_STOP=1 -f reset.sql ;;
    connect) options+=(--select-only --connect) ;;
    esac
    client pgbench "${options[@]}" | grep '^number of'
    client psql -XAt -v ON_ERROR_STOP=1 -f check.sql
}

tail_latency() {
    client pgbench --no-vacuum --select-only --transactions 6000 --log --log-prefix times >/dev/null
    cut -d ' ' -f 3 times.* | sort -n | sed -n 5940p
    rm times.*
}

quit() {
    kill -INT "$(<pid)"
}

# The server loads the suite's own library and some that no lap needs, and writes into the suite's directory.
prepare_suite() {
    unset PROGRAM # which its makefiles would take for theirs
    mkdir suite && cd suite && unpack postgresql-15 &&
        ./configure --prefix=/usr/lib/postgresql --without-readline CC=clang-22 CFLAGS=-O0 &&
        make -j "$JOBS" -C src/backend generated-headers && make -j "$JOBS" -C src/test/regress &&
        make -j "$JOBS" -C src/backend/utils/mb/conversion_procs install DESTDIR="$ROOT" &&
        make -j "$JOBS" -C src/backend/replication/libpqwalreceiver install DESTDIR="$ROOT" &&
        chown -R "$ACCOUNT" .
}

suite() {
    cd suite/src/test/regress &&
        as_account env LD_LIBRARY_PATH="$PLAIN/usr/lib/postgresql/lib" ./pg_regress --host "$RUN" --user bench \
            --bindir "$PLAIN/usr/lib/postgresql/bin" --dlpath . --schedule parallel_schedule
}
