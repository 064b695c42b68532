# Lays out the results as Markdown.
include "statistics";

def hundredths: . * 100 | round | "\(. / 100 | floor).\(. % 100 + 100 | tostring[1:])";

def interval: "\(.ratio | hundredths) ± \(.margin | hundredths)";

def whole($unit): if . == null then "-" else "\(round) \($unit)" end;

def row: "| \(join(" | ")) |";

def table($title; $heads; $rows):
    select($rows != []) | $title, "", ($heads | row), (["---"] + ($heads[1:] | map("---:")) | row), ($rows[] | row), "";

def tuned_variants: .variants | map(select(. == "halo" or . == "defaults"));

def has_peer: any(.variants[]; . == "peer");

# Each is a variant and its base.
def comparisons: [(.variants[1:][] | [., "plain"]), (select(has_peer) | tuned_variants[] | [., "peer"])];

def speed_table($clock):
    comparisons as $columns
    | (.programs | map(select(.in_mean))) as $counted
    | table("Speed-up in \($clock) CPU time, with 95% intervals:";
            ["Program", "A lap of plain", ($columns[] | join(" / "))];
            [(.programs[] | [.name + (if .in_mean then "" else " (not in the mean)" end),
                             (.laps | times("plain"; $clock) | mean / 1000 | whole("ms")),
                             ($columns[] as [$variant, $base] | speedup($variant; $base; $clock) | interval)]),
             (select($counted | length > 1)
              | ["**Geometric mean of \($counted | length)**", "",
                 ($columns[] as [$variant, $base]
                  | $counted | map(speedup($variant; $base; $clock)) | geometric_mean | interval)])]);

def transaction_table:
    .variants as $variants
    | table("Total CPU time for a transaction:"; ["Program"] + $variants;
            [.programs[] | select(.transactions)
             | [.name, ((.laps | times($variants[]; "total") | mean) / .transactions | "\(hundredths) µs")]]);

def tuning_table($variant):
    has_peer as $has_peer
    | table("The variant \($variant), tuned for \(.warm) s:";
            ["Program", "Measured, user", "Measured, total", "Claimed", "First winner after", "Ties with the peer after",
             "Halo's own CPU time", "Earned back in", "Largest worker"];
            [.programs[]
             | [.name, (speedup($variant; "plain"; "user", "total").ratio | hundredths),
                (.tuned[$variant].status.gains[0].speedup | if . then hundredths else "-" end),
                (.tuned[$variant].won | whole("s")),
                (if $has_peer then seconds_to_peer($variant) else null end | whole("s")),
                (.tuned[$variant].halo_cpu / 1e6 | whole("s")), (payback($variant) | whole("s")),
                (.tuned[$variant].worker_kb | if . then . / 1024 else null end | whole("MB"))]]);

def losses:
    [(comparisons[] | select(.[0] != "control" and .[0] != "peer")) as [$variant, $base]
     | .programs[] | .name as $name | ("user", "total") as $clock
     | speedup($variant; $base; $clock) | select(.ratio < tie or .ratio + .margin < 1)
     | "- \($name): \($variant) runs at \(interval) of the speed of \($base), in \($clock) time."]
    | if . == [] then "There are no losses." else "Losses:", "", .[] end;

speed_table("user", "total"), transaction_table, tuning_table(tuned_variants[]), losses
