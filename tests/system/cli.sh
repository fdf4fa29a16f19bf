#!/bin/bash
# The commands, their exit statuses and their JSON. Needs no privilege.
source tests/system/common.sh

case_ "sim repeats to the byte, on one worker and on two"
exits 0 "$ROCELAB" sim config/incast.json --json
cp "$result" "$scratch/first.json"
holds '.version == 1 and .status == "complete" and .totals.delivered_bytes == 80e6 and .totals.drops == 0'
holds '(.totals | keys) == (["hops", "delivered_bytes", "retransmitted_bytes", "drops", "first_drop_ns",
    "ecn_marks", "cnps", "pause_frames", "naks", "timeouts", "peak_buffer_bytes", "trimmed"] | sort)'
holds '.totals.hops == ([.ports[].tx_frames] | add) and .collectives == [] and .commands == [] and (has("fidelity") | not)'
exits 0 "$ROCELAB" sim config/incast.json --json --workers 2
cmp "$result" "$scratch/first.json"

case_ "a late worker changes nothing among modelled hosts"
exits 0 "$ROCELAB" run config/incast.json --json
holds --slurpfile sim "$scratch/first.json" "[.totals, .flows] == (\$sim[0] | [.totals, .flows]) and .fidelity.dilation == 1"

case_ "--strict fails a run that no machine can keep up with, and still gives the result"
exits 1 "$ROCELAB" run config/incast.json --json --strict --set live.late_limit=1ns
holds '.status == "failed" and .fidelity.faithful == false and (.fidelity.reasons[0] | test("dilation=[0-9]+"))'

case_ "dilation slows the model"
started=$(date +%s%N)
exits 0 "$ROCELAB" run config/incast.json --json --set dilation=10000 --set stop=100us
(($(date +%s%N) - started >= 1000000000)) || fail "100 us at dilation 10000 took under a second"
holds '.status == "stopped" and .time_ns == 100000 and .fidelity.dilation == 10000'

case_ "a host held back for want of packet buffers spoils the verdict"
exits 0 "$ROCELAB" run "$(star 2 1G '.hosts = {h0: {rate: "1k"}, h1: {attach: "memory:tests/data/soft-roce/tos106.pcap"}}')" \
    --json --set live.frames=1024 --set stop=2s
holds '.fidelity | .faithful == false and any(.reasons[]; test("live.frames"))'

case_ "compare multiplies its variants"
exits 0 "$ROCELAB" compare config/incast.json --json --set workload.0.bytes=4MB --vary switch.pfc.enabled=true,false \
    --variant 'small:switch.buffer.size=8MB,switch.pfc.priorities=[3,4]' --variant plain
holds '[.variants[].set] == [
    {"switch.buffer.size": "8MB", "switch.pfc.priorities": [3, 4], "switch.pfc.enabled": true},
    {"switch.buffer.size": "8MB", "switch.pfc.priorities": [3, 4], "switch.pfc.enabled": false},
    {"switch.pfc.enabled": true}, {"switch.pfc.enabled": false}]'
holds '[.variants[].result | .totals.drops > 0, .totals.drops == ([.drops[]] | add // 0)] ==
    [false, true, true, true, false, true, true, true]'
exits 0 "$ROCELAB" compare config/incast.json --vary switch.pfc.enabled=true,false
grep -Eq '^drops +0 +[1-9][0-9]*$' "$result" || fail "the table has no row of drops"
exits 0 "$ROCELAB" compare config/pause-spreading.json --vary switch.pfc.enabled=true,false
# Unhindered, the victim has 10 ms of 100G, less 82 B in 4,178: 122.5 MB.
grep -Eq '^victim \(h3 to h2\) delivered +[0-9]{2}\.[0-9]+ MB +122\.5 MB$' "$result" || fail "the table does not show the victim"

case_ "a program's output, figures and status"
idle=$(star 2 1G)
exits 0 "$ROCELAB" compare "$idle" --json --vary seed=1,2 -- \
    sh -c "echo noise; printf 'n=7\nwho=%s\n' \"\$ROCELAB_VARIANT\" >\"\$ROCELAB_FIGURES\""
holds '[.variants[].result.program.figures] == [{n: 7, who: "seed=1"}, {n: 7, who: "seed=2"}]'
same "$(grep -c noise "$errors")" 2 "lines of the program's output"
exits 1 "$ROCELAB" run "$idle" --json -- sh -c 'exit 3'
holds '.status == "failed" and .program.exit == 3'
exits 0 "$ROCELAB" run "$idle" --json --set stop=50ms -- sleep 600
warns program_cut_short
exits 0 "$ROCELAB" run config/incast.json --json --set dilation=1e6 -- true
warns workload_cut_short

case_ "Ctrl-C gives the result, and ends the program and what it started"
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }
: >"$errors"
"$ROCELAB" compare "$idle" --vary seed=1,2 --json -- sh -c "sleep 600 & echo \$! >$scratch/child; wait" \
    </dev/null >"$result" 2>"$errors" &
switch=$!
until_true test -s "$scratch/child"
stop_switch
holds '[.variants[].result.status] == ["stopped"]'
until_true is_gone "$(cat "$scratch/child")"

case_ "check"
exits 0 "$ROCELAB" check config/incast.json --json --set switch.pfc.headroom=1KB
holds '[.warnings[] | keys, .code, .where] == [["code", "message", "where"], "headroom_too_small", "h0->s0"]'
# These are there to show a fault. All the others are healthy.
declare -A faults=(
    [deadlock]="routes_can_deadlock oversubscribed" [incast-32]=incast_overflows
    [mixture-of-experts]=oversubscribed [open-mpi]=oversubscribed
)
shopt -s nullglob
for scenario in config/*.json ../shared/scenarios/*.json; do
    exits 0 "$ROCELAB" check "$scenario" --json
    holds --arg codes "${faults[$(basename "$scenario" .json)]:-}" "[.warnings[].code] | join(\" \") == \$codes"
done
shopt -u nullglob
all_clear() {
    exits 0 "$ROCELAB" check config/line-rate.json "${@:2}"
    { grep -q "raises no warning" "$result" && grep -q "$1.*rocelab sim" "$result"; } || fail "check ${*:2} should say '$1'"
}
all_clear "Only a run"
all_clear "Its RoCE is lossy by design" --set switch.pfc.enabled=false
all_clear "Some of its traffic is lossy" --set 'workload.1={"kind":"flow","from":"h0","to":"h1","bytes":1,"dscp":0}'
exits 0 "$ROCELAB" check config/line-rate.json --set switch.pfc.enabled=false --json
holds '. == {warnings: []}'

case_ "a file of another kind is sent to the verb that reads it"
for verb in check sim run compare; do
    more=()
    [[ $verb != compare ]] || more=(--vary 'seed=1,2')
    refuses tos106.pcap "rocelab inspect" "$ROCELAB" "$verb" tests/data/soft-roce/tos106.pcap "${more[@]}"
done
foreign() {
    printf '%b' "$2" >"$scratch/foreign"
    refuses foreign "$1" "$ROCELAB" check "$scratch/foreign"
}
foreign "rocelab inspect" '\n\r\r\n\x1c\0\0\0'
foreign "rocelab import sonic" '{"NTP_SERVER": {}, "PORT": {}}'
foreign "rocelab import sonic" '# speed cable size xon xoff threshold\n 100000 5m 1248 2288 165568 0\n'
foreign "rocelab import hpcc" 'ENABLE_QCN 1\n'
foreign "rocelab import hpcc" '3 1 2\r\n0\r\n'
foreign "rocelab import htsim" 'Nodes 16\nConnections 1\n'
foreign "rocelab import aicb" 'HYBRID_TRANSFORMER model_parallel_NPU_group: 8\n'
foreign "unknown key" '{"topology": {"kind": "star", "hosts": 2}, "MY_NOTE": 1}'

case_ "bad input"
printf '{\n"topology": }' >"$scratch/broken.json"
refuses broken.json:2 quotes "$ROCELAB" sim "$scratch/broken.json" --json
refuses absent.json "name a scenario" "$ROCELAB" run "$scratch/absent.json"
refuses "incast.json: switch.pfc.enabeld" '"enabled"' "$ROCELAB" sim config/incast.json --set switch.pfc.enabeld=false
refuses --set KEY=VALUE "$ROCELAB" sim config/incast.json --set seed
refuses --frobnicate --help "$ROCELAB" sim config/incast.json --frobnicate
refuses --workers "1 to" "$ROCELAB" sim config/incast.json --workers 0
refuses workload.0 stop "$ROCELAB" sim config/incast.json --set workload.0.bytes=unlimited
refuses hosts.h0.attach "rocelab run" "$ROCELAB" sim config/veth-lab.json
refuses topology.rate=fast 100G "$ROCELAB" compare config/incast.json --vary topology.rate=1G,fast
refuses no-such-program "check the name" "$ROCELAB" run "$idle" -- no-such-program
refuses hosts.h0.attach "a folder you can write" "$ROCELAB" run "$idle" --set hosts.h0.attach=memif:"$scratch/no/socket"
refuses hosts.h0.attach "in use" "$ROCELAB" run "$idle" --set hosts.h0.attach=vhost:"$scratch/broken.json"
refuses live.eal "check these arguments" "$ROCELAB" run "$idle" --set live.eal=--frobnicate

case_ "the reference documents are the program's own"
"$ROCELAB" reference settings | diff doc/settings.md -
"$ROCELAB" reference counters | diff doc/counters.md -
"$ROCELAB" reference metrics | diff doc/metrics.md -
"$ROCELAB" reference schema | diff config/schema/scenario.json -
