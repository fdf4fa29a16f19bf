#!/bin/bash
# Holds the two hot paths, live forwarding and `sim`, to budgets of instructions for each frame.
# Callgrind counts them, and gives the same count on a busy machine. A budget is about 4 % above
# what the path takes: lower it with any gain, and raise it only for a reason.
# shellcheck disable=SC2016 # the dollars are jq's
source tests/system/common.sh
[[ ${IS_BUDGETED:-} ]] || skip "the budgets are for a release build by gcc 12 on x86-64"

# within BUDGET FRAMES FUNCTION ARGUMENT...: counts only inside FUNCTION. FRAMES is a jq filter.
within() {
    local each
    exits 0 valgrind --tool=callgrind --callgrind-out-file="$scratch/counts" "--toggle-collect=$3*" \
        "$ROCELAB" "${@:4}" --json
    each=$(jq --argjson all "$(sed -n 's/^summary: //p' "$scratch/counts")" "\$all / ($2) | round" "$result")
    echo "  $each instructions, of $1"
    ((each <= $1)) || fail "that is over the budget; callgrind_annotate shows where they go"
    ((2 * each > $1)) || fail "that is too few to be true; is $3 still a function?"
}

# live_within BUDGET STEP RATE STOP CAPTURE...: a star of memory ports.
live_within() {
    jq -n --arg rate "$3" --arg stop "$4" 'def hex: "0123456789abcdef"[.:. + 1];
        {topology: {kind: "star", hosts: ($ARGS.positional | length), $rate}, $stop, live: {polling: "busy"},
         hosts: $ARGS.positional | with_entries((.key + 1) as $n | {key: "h\(.key)",
            value: {attach: "memory:\(.value)", mac: "02:00:00:00:00:\($n / 16 | floor | hex)\($n % 16 | hex)"}})}' \
        --args "${@:5}" >"$scratch/live.json"
    STEP_NANOSECONDS=$2 LD_PRELOAD=$build/tests/cost/libstepping_clock.so \
        within "$1" '[.attachments[].tx_frames] | add' worker_run run "$scratch/live.json"
}

# sim_within BUDGET TOPOLOGY ITEM
sim_within() {
    jq -n "{topology: $2, switch: {ecn: {enabled: false}}, nic: {mtu: 1024, cc: \"none\", ack_every: 1},
            workload: [$3]}" >"$scratch/sim.json"
    within "$1" .totals.hops simulate sim "$scratch/sim.json"
    holds '.status == "complete"'
}

for host in 0 1; do
    "$build/tests/blast" "$scratch/single$host.pcap" $host $((1 - host)) 1082 512 >/dev/null
    "$build/tests/mixed_flows" "$scratch/mixed$host.pcap" $host $((1 - host)) 1024 64
done
for host in {1..7}; do "$build/tests/blast" "$scratch/to0from$host.pcap" "$host" 0 4154 1024 >/dev/null; done

case_ "a frame through a wire, one queue pair each way"
live_within 246 2000 800G 3ms "$scratch"/single{0,1}.pcap

case_ "the same with 64 queue pairs, so that there are no trains"
live_within 752 4000 800G 4ms "$scratch"/mixed{0,1}.pcap

case_ "a frame through a port that queues, marks and pauses"
live_within 1960 2000 400G 8ms "" "$scratch"/to0from{1..7}.pcap
holds '.totals | .pause_frames > 100 and .ecn_marks > .hops / 3 and .drops == 0'

case_ "a hop of an incast under sim"
sim_within 845 '{kind: "star", hosts: 33}' '{kind: "incast", to: "h0", bytes: "2MB"}'

case_ "a hop of a permutation on a fat tree"
sim_within 564 '{kind: "fat-tree", k: 4}' '{kind: "permutation", shift: 8, bytes: "1MB"}'
