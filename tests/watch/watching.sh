#!/bin/bash
# A live run under Prometheus, `top`, DPDK's telemetry client, `ctl`, and readers that never read.
# shellcheck disable=SC2016 # for jq to expand
source tests/system/common.sh
for program in prometheus promtool tmux curl socat dpdk-telemetry.py; do
    command -v "$program" >/dev/null || skip "it needs $program: testbed/install-packages tests"
done
export ROCELAB_NAME=watched
helpers=()
end_helpers() {
    tmux -S "$scratch/tmux" kill-server 2>/dev/null || true
    kill "${helpers[@]}" 2>/dev/null || true
}
undo+=(end_helpers)
ctl() { "$ROCELAB" ctl "$@"; }
counter() { ctl counters --json | jq "$1"; }
counter_exceeds() { (($(counter "$1") > $2)); }
grows() { until_true counter_exceeds "$1" "$(counter "$1")"; }

start_switch "$ROCELAB" run config/watch.json --metrics 0 --set live.telemetry=true --set dilation=4 --set stop=100s --report "$scratch/page.html"
log=$errors final=$result
errors=$scratch/ctl-errors result=$scratch/ctl-result
url=$(ctl status --json | jq -r .metrics)
address=${url#http://} address=${address%/metrics}
[[ $address == 127.0.0.1:* ]] || fail "metrics are not on loopback: $url"
jq -n --arg address "$address" '{scrape_configs: [{job_name: "rocelab", scrape_interval: "500ms",
    static_configs: [{targets: [$address]}]}]}' >"$scratch/prometheus.yml"
prometheus --config.file="$scratch/prometheus.yml" --storage.tsdb.path="$scratch/tsdb" \
    --web.listen-address=127.0.0.1:0 2>"$scratch/prometheus.log" &
helpers+=($!)

case_ "readers that never read hold up nobody"
socket=$ROCELAB_RUNTIME_DIR/$ROCELAB_NAME/control
same "$(stat -c %a "$ROCELAB_RUNTIME_DIR")" 700 "who can reach the socket"
mkfifo "$scratch/unread"
refuses "$scratch/unread" "reader first" ctl capture "$scratch/unread"
exec 3<>"$scratch/unread"
ctl capture "$scratch/unread" --capture-link 'leaf0->h0' >/dev/null
socat -u <(yes '{"command": "counters"}') "UNIX-CONNECT:$socket" 2>/dev/null &
helpers+=($!)
socat -u <(yes $'GET /metrics HTTP/1.1\r\nHost: rocelab\r\n\r') "TCP:$address" 2>/dev/null &
helpers+=($!)
until_true counter_exceeds .totals.delivered_bytes $(($(counter .totals.delivered_bytes) + 10000000))
exits 1 ctl end-capture --json
warns write_failed
exec 3>&-

case_ "top, in tmux"
screen() { tmux -S "$scratch/tmux" "$@"; }
shows() { screen capture-pane -p | grep -qE -- "$1"; }
hides() { ! shows "$1"; }
screen -f /dev/null new-session -d -x 110 -y 30 "'$ROCELAB' top --interval 200ms; echo ended with \$?; sleep 300"
until_true shows '^leaf0->h0 +(1 Gb/s|[0-9.]+ Mb/s) +(100|9[0-9])\.[0-9] %'
until_true shows '^h1 [0-9]+ -> h0 [0-9]+ +[0-9.]+ Mb/s'
hides '^lost at' || fail "it shows drops where there were none"
same "$(ctl fault 'link=h1->leaf0' loss=5% --json | jq .fault)" 0 "the fault's number"
until_true shows '^h1->leaf0 injected '
screen send-keys c
until_true hides '^port'
screen resize-window -x 60 -y 8
until_true shows '^queue pair \(3 of 6\)'
screen send-keys q
until_true shows 'ended with 0'
"$ROCELAB" top --interval 10ms >"$result"
grep -q '^queue pair' "$result" || fail "top printed no table into a file"

case_ "a ring around the first drop, while traffic flows"
(cd "$scratch" && ctl capture ring.pcapng --capture-link 'h1->leaf0' --capture-ring 4 >/dev/null)
refuses ring.pcapng end-capture ctl capture "$scratch/other.pcapng"
has_comment() { decode "$scratch/ring.pcapng" -T fields -e frame.comment | grep -q 'lost: injected at h1->leaf0'; }
until_true has_comment
exits 0 ctl end-capture --json
holds '.complete and .frames >= 3 and .frames <= 4'
exits 0 ctl clear --json
holds '.cleared == [0]'
same "$(ctl clear 0)" "That changed nothing." "clearing it again"
lost=$(counter .totals.drops)

case_ "a change of settings"
ctl set switch.ecn.enabled=false >/dev/null
grows .totals.pause_frames
same "$(counter .totals.drops)" "$lost" "drops since the fault was cleared"

case_ "mistakes"
refuses nic.cc pfc.enabled ctl set nic.cc=none
refuses KEY=VALUE switch.pfc.enabled ctl set
refuses fault.link h9 ctl fault 'link=h9->leaf0' loss=1
refuses "no effect" loss= ctl fault 'link=h1->leaf0'
refuses "no such fault" "from 0" ctl clear 7
refuses "reads or writes" "another name" ctl capture config/watch.json
refuses "reads or writes" "another name" ctl capture "$scratch/page.html"
printf '{"command": "clear", "number": 7}' | socat -t 100 - "UNIX-CONNECT:$socket" >"$result"
holds '.error | startswith("number: unknown key")'
printf '%9000s\n{"command": status}\n{"command": "status"}\n' '' | socat -t 100 - "UNIX-CONNECT:$socket" | jq -s . >"$result"
holds 'length == 3 and (.[0].error | contains("at most 4096 bytes")) and (.[1].error | startswith("byte 18")) and .[2].name == "watched"'
refuses --capture-filter tcpdump ctl capture "$scratch/new" --capture-filter 'udp and'
refuses "no capture" "ctl capture" ctl end-capture
refuses "takes no --set" --help ctl status --set a=1
refuses --interval 10ms "$ROCELAB" top --interval 0s
refuses --metrics "free port" "$ROCELAB" run config/watch.json --name other --metrics "$address"
refuses --metrics 9464 "$ROCELAB" run config/watch.json --name other --metrics 70000
[[ ! -e $scratch/new ]] || fail "a capture that was refused left a file"

case_ "DPDK's telemetry"
printf '%s\n' /rocelab/drops '/rocelab/drops,h1->leaf0:injected' | dpdk-telemetry.py -f "rocelab-$switch" | jq -s add >"$result"
holds --argjson lost "$lost" '.["/rocelab/drops"] == {drops: $lost}'

case_ "Prometheus"
curl -sf --noproxy '*' "$url" | promtool check metrics
query() {
    curl -sf --noproxy '*' "http://$(sed -n 's/.*msg="Listening on" address=//p' "$scratch/prometheus.log")/api/v1/query" \
        --data-urlencode "query=$1" | jq -e '.data.result[0].value[1] // empty | tonumber' >"$result"
}
until_true query "rocelab_port_reason_drops_total{port=\"h1->leaf0\", reason=\"injected\"} == $lost"
until_true query 'idelta(rocelab_port_tx_bytes_total{port="leaf0->h0"}[1m]) * 8 / scalar(idelta(rocelab_time_seconds_total[1m])) > 0.99e9'
holds '. < 1.01e9'

errors=$log result=$final
stop_switch
holds '[.changes[].what] == ["added fault 0: link=h1->leaf0 loss=5%", "cleared fault 0", "set switch.ecn.enabled=false"]'
grep -q 'added fault 0' "$scratch/page.html" || fail "the report does not tell of the changes"
grep -q 'no threshold held throughout' "$scratch/page.html" || fail "the report sets old peaks beside new thresholds"
