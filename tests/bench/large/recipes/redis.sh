#!/bin/bash
# Redis on a Unix socket, with jemalloc from the system. A lap is a pipelined mix of commands from redis-benchmark.

compile() {
    unpack redis
    CFLAGS+=" -I/usr/include/liblzf" LDFLAGS+=" -Wl,-no-as-needed -ldl -latomic -llzf" \
        make -C src redis-server BUILD_TLS=yes USE_SYSTEM_JEMALLOC=yes USE_JEMALLOC=yes USE_SYSTEMD=yes
    cp src/redis-server "$ROOT/usr/bin"
}

prepare() {
    awk -f check.awk >check.commands
}

serve() {
    launch "$ROOT/usr/bin/redis-server" --port 0 --unixsocket socket --save '' --enable-debug-command local \
        --logfile server.log
    await redis-cli -s socket PING
}

# The keys of redis-benchmark are random, so the answer comes from a short, fixed list of commands.
lap() {
    timeout 120 redis-benchmark -s socket -n 40000 -c 20 -P 16 -r 10000 --csv \
        -t set,get,incr,lpush,rpop,sadd,hset,spop,zadd,zpopmin,lrange_100,mset >benchmark.csv
    timeout 120 redis-cli -s socket <check.commands
}

tail_latency() {
    redis-benchmark -s socket -n 256000 -c 1 -P 256 -r 10000 --csv hset h __rand_int__ 1 | awk -F '","' 'NR == 2 { print $7 }'
}

quit() {
    kill "$(<pid)"
}

# The suite needs a TCP port. Its own servers take theirs from 21111 up.
suite_port=21110

prepare_suite() {
    mkdir suite && cd suite && unpack redis &&
        ln -s "$PLAIN/usr/bin/redis-server" "$(command -v redis-cli)" "$(command -v redis-benchmark)" src &&
        [[ $(redis-cli -s ../socket CONFIG SET bind 127.0.0.1 port $suite_port) == OK ]]
}

# The test that is skipped needs a server that the suite has started itself, but does not say so.
suite() {
    cd suite && tclsh tests/test_helper.tcl --host 127.0.0.1 --port $suite_port --durable \
        --skiptest 'SRANDMEMBER with a dict containing long chain'
}
