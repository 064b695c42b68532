# The figures of the report. A clock is "user" or "total", and a speed-up is a ratio with the margin of its 95% interval.

# Ratios within 3% are ties.
def tie: 0.97;

def mean: add / length;

def student($freedom): [12.71, 4.30, 3.18][$freedom - 1] // 1.96 + 2.4 / $freedom + 3 / ($freedom * $freedom);

def times($variant; $clock): map(select(.variant == $variant)[$clock]);

# Of a program. Ticks divide a lap's time only roughly, so this is a ratio of sums. Its error comes from the pairs of laps.
def speedup($variant; $base; $clock):
    (.laps | times($variant; $clock)) as $new
    | (.laps | times($base; $clock)) as $old
    | ($new | length) as $count
    | (($old | add) / ($new | add)) as $ratio
    | ([range($count) | $old[.] - $ratio * $new[.] | . * .] | add / ($count - 1) / $count | sqrt) as $error
    | {ratio: $ratio, margin: (student($count - 1) * $error / ($new | mean))};

# Of a list of speed-ups, whose errors are taken to be independent.
def geometric_mean:
    (map(.ratio | log) | mean | exp) as $ratio
    | {ratio: $ratio, margin: ($ratio * (map(.margin / .ratio | . * .) | add | sqrt) / length)};

# Of a time line. Each window of 15 laps gives the seconds until its end, and the variant's speed-up in user time.
def progress($variant; $base):
    .[0].began as $start
    | [range(0; length - 14; 5) as $first | .[$first:$first + 15]
       | {seconds: ((.[-1].began - $start) / 1e6),
          ratio: ((times($base; "user") | mean) / (times($variant; "user") | mean))}];

# Of a program. A lucky window does not count, so the variant must tie with the peer in the measured rounds too.
def seconds_to_peer($variant):
    if speedup($variant; "peer"; "user").ratio < tie then null
    else .tuned[$variant].timeline | progress($variant; "peer") | map(select(.ratio >= tie))[0].seconds
    end;

# Of a program. The seconds of one busy core in which the measured saving pays for Halo's time and its experiments.
def payback($variant):
    (speedup($variant; "plain"; "total").ratio - 1) as $saving
    | .tuned[$variant] | if .won and $saving > 0 then (.halo_cpu / 1e6 + .status.daemon.lost_seconds) / $saving else null end;
