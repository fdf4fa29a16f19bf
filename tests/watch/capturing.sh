#!/bin/bash
# Filters, rings and comments in captures, and HPCC's formats, with tshark as the judge.
# shellcheck disable=SC2016 # for jq and awk to expand
source tests/system/common.sh
capture=$scratch/links.pcapng

lossy=$scratch/lossy.json
jq -n '{topology: {kind: "leaf-spine", leaves: 2, spines: 1, hosts_per_leaf: 3}, stop: "60us",
        switch: {pfc: {enabled: false}, buffer: {size: "200KB"}}, nic: {mtu: 1024},
        faults: [{link: "h4->leaf1", drop: [150]}, {link: "leaf1->spine0", jitter: "300ns"}],
        workload: [{kind: "incast", to: "h0", bytes: "300KB"}]}' >"$lossy"
# Each frame's number, link, time and comment.
list() { decode "$capture" -T fields -e frame.number -e frame.interface_name -e frame.time_epoch -e frame.comment "$@"; }

case_ "every loss is a comment on a frame that was recorded anyway, with any number of workers"
exits 0 "$ROCELAB" sim "$lossy" --json --capture "$capture"
list >"$scratch/all"
holds ".totals.hops == $(wc -l <"$scratch/all") and .drops.tail > 100 and .drops.injected == 1"
same "$(cut -f4 "$scratch/all" | grep . | sort | uniq -c | xargs)" \
    "$(jq -r '.ports[] | .name as $port | .drops | to_entries[] | "\(.value) lost: \(.key) at \($port)"' "$result" | sort -k2 | xargs)" "comments"
same "$(awk '$2 == "h4->leaf1" && ++n == 150 {print $5}' "$scratch/all")" injected "the 150th frame of h4"
"$ROCELAB" sim "$lossy" --capture "$scratch/shared.pcapng" --workers 2 >/dev/null 2>&1
cmp "$capture" "$scratch/shared.pcapng"

case_ "a ring holds the frames around the first"
first=$(awk '/lost/ {print $1; exit}' "$scratch/all")
exits 0 "$ROCELAB" sim "$lossy" --capture "$capture" --capture-ring 100
cmp <(list | cut -f2-) <(sed -n "$((first - 49)),$((first + 50))p" "$scratch/all" | cut -f2-)
exits 0 "$ROCELAB" sim "$lossy" --json --capture "$capture" --capture-ring 11 --capture-link 'leaf0->h0'
same "$(list | awk -F'\t' '$4 {print $1, $4; exit}')" "6 dropped: tail at leaf0->h0" "a frame that never reached its link"
exits 0 "$ROCELAB" sim "$lossy" --json --capture "$capture" --capture-ring 10 --capture-link 'h0->leaf0'
warns capture_saw_no_drop
cmp <(list | cut -f3) <(awk '$2 == "h0->leaf0" {print $3}' "$scratch/all" | tail -10)

case_ "a filter, and HPCC's formats"
exits 0 "$ROCELAB" sim "$lossy" --json --set switch.pfc.enabled=true --set switch.buffer.size=500KB --set stop=never --set 'faults=[]' \
    --set 'workload.1={"kind": "flow", "from": "h1", "to": "h0", "bytes": 1000, "start": "1ms"}' \
    --capture "$capture" --capture-filter 'ether proto 0x8808' --hpcc "$scratch/hpcc"
list -e macc.cbfc.pause_time.c3 >"$scratch/pauses"
holds "[.ports[] | .pause_frames + .resume_frames] | add | . > 20 and . == $(wc -l <"$scratch/pauses")"
# A pause takes 7 ns and its link 1 us. spine0 is node 8, and leaf0 is on its first port.
cmp <(awk '$2 == 8 && $3 == 1 && $4 == 1 {print $5}' "$scratch/hpcc/pfc.txt") \
    <(awk '$2 == "leaf0->spine0" {print ($4 > 0)}' "$scratch/pauses")
awk 'NR == FNR {if (FNR == 1) sent = $3 * 1e9; next} {exit ($1 - sent - 1007)^2 > 1.1}' "$scratch/pauses" "$scratch/hpcc/pfc.txt" ||
    fail "the first pause is not logged when it arrives"
same "$(tail -1 "$scratch/hpcc/fct.txt" | cut -d' ' -f1-6)" "0b000101 0b000001 10001 100 1000 1000000" "the last flow"
holds --rawfile lines "$scratch/hpcc/fct.txt" '[$lines | splits("\n") | select(. != "") | split(" ")[6:] | map(tonumber)] as $rows |
    ($rows | map(.[0]) | sort) == ([.flows[].fct_ns] | sort) and ($rows[-1] | .[0] - .[1] | fabs) <= 1'

case_ "mistakes"
refuses --capture-filter tcpdump "$ROCELAB" sim "$lossy" --capture "$scratch/new" --capture-filter 'udp and'
refuses --capture-ring "1 to" "$ROCELAB" sim "$lossy" --capture "$scratch/new" --capture-ring 0
refuses --capture-ring "add --capture" "$ROCELAB" sim "$lossy" --capture-ring 10
refuses --series "choose" "$ROCELAB" sim "$lossy" --hpcc "$scratch/new" --series /dev/null/series
[[ ! -e $scratch/new ]] || fail "a run that never began left a file"
