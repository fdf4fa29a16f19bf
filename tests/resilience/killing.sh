#!/bin/bash
# After SIGKILL nothing is left, and the next run starts at once. Two fabrics do not see each other.
# shellcheck disable=SC2016 # for inner shells to expand
source tests/resilience/sandbox.sh

cable packet packet-far
cable steered steered-far
ip link set packet-far up
ip link set steered-far up
ip netns add guest
ip netns add owner
ip link add outer up type veth peer name eth1 netns owner
ip -n owner link set eth1 up
mkdir -p "$scratch/sockets" /run/dpdk
mkdir -m 700 "$ROCELAB_RUNTIME_DIR"

# It ignores SIGTERM, and so does the child that it leaves behind.
stubborn=$scratch/stubborn
printf '%s\n' '#!/bin/sh' 'trap "" TERM' 'sleep 600 &' ': >"$0.$1"' 'wait' >"$stubborn"
chmod +x "$stubborn"
have_started() { for name; do until_true rm "$stubborn.$name" 2>/dev/null; done; }

jq -n --arg sockets "$scratch/sockets" '{topology: {kind: "star", hosts: 8, rate: "1G"},
    live: {programs: "normal", frames: 8192, ring: 256, telemetry: true},
    hosts: {h1: {namespace: "netns:guest"}, h2: {namespace: "netns:owner", interface: "eth1", address: "10.7.0.1/24"},
            h3: {attach: "tap:made"}, h4: {attach: "af_packet:packet"}, h5: {attach: "af_xdp:steered"},
            h6: {attach: "vhost:\($sockets)/vhost"}, h7: {attach: "memif:\($sockets)/memif"}}}' >"$scratch/all.json"
all=("$scratch/all.json" --name all)

interfaces() {
    "$@" ip -d -j address | jq -c '.[] | [.ifname, .mtu, .promiscuity, .xdp, any(.flags[]; . == "UP"),
        [.addr_info[] | select(.scope == "global").local]]'
}

# All that a run could leave. Namespaces last only as long as a process or a mount.
state() {
    interfaces env
    interfaces inside guest
    interfaces inside owner
    inside owner ethtool -k eth1 | grep -E '^(tx-checksumming|tcp-segmentation-offload)'
    find "$ROCELAB_RUNTIME_DIR" "$TMPDIR" "$scratch/sockets" /run/dpdk
    ps -e -o stat=,comm= | awk '$1 !~ /Z/ && $2 !~ /^(killing.sh|bash|ps|awk)$/ {print $2}'
}
before=$(state)
leaves_nothing() { settles state "$before" "what is left after $1"; }

case_ "a run that is killed takes along all that it made and started, and the next need not wait"
commands=$(jq -nc --arg run "$stubborn" '[{host: "h0", run: "setsid \($run) own"}, {host: "h1", run: "\($run) abroad"}] | map(.kind = "command")')
start_switch "$ROCELAB" run "${all[@]}" --set "workload=$commands"
"$ROCELAB" exec h0 -- "$stubborn" entered &
entered=$!
have_started own abroad entered
[[ $(state) == *made*10.7.0.1*"tx-checksumming: off"*memif*sleep* ]] || fail "the state does not show the run: $(state)"
kill -KILL $entered
wait $entered 2>/dev/null || true
exits 0 "$ROCELAB" exec h0 -- true
kill -KILL "$switch"
exits 0 "$ROCELAB" run "${all[@]}" --detach --json
same "$(pgrep -cx 'sleep|stubborn')" 0 "programs of the last run"

case_ "so does a detached one"
kill -KILL "$(jq .pid "$result")"
switch=
leaves_nothing "a detached run"

case_ "so does compare, with its PROGRAM, whether it keeps its ports or not"
for varied in switch.pfc.enabled=true,false live.ring=256,512; do
    "$ROCELAB" compare "${all[@]}" --vary $varied -- bash -c 'set -m; sleep 600 & exec env -i "$0" program' "$stubborn" >/dev/null 2>"$errors" &
    switch=$!
    have_started program
    kill_switch
    leaves_nothing "compare --vary $varied"
done

case_ "and so does a run that is killed as it starts"
for sign in "$ROCELAB_RUNTIME_DIR/all" "$ROCELAB_RUNTIME_DIR/all/h0" "$ROCELAB_RUNTIME_DIR/all/hosts" "$scratch/sockets/vhost"; do
    "$ROCELAB" run "${all[@]}" >/dev/null 2>"$errors" &
    switch=$!
    until [[ -e $sign ]]; do kill -0 "$switch" || fail "it did not start"; done
    kill_switch
    leaves_nothing "a kill at $sign"
done

# This one waits for its capture's reader, and so has not yet let its command return.
mkfifo "$scratch/unread"
"$ROCELAB" run "${all[@]}" --detach --capture "$scratch/unread" &
switch=$!
until_true pgrep -x fabric-cleaner >/dev/null
kill_switch
leaves_nothing "a kill before --detach returned"

case_ "if its cleaner is killed too, the next run clears away what is in its own way"
start_switch "$ROCELAB" run "${all[@]}" --set 'hosts.h2={}' --set live.telemetry=false
kill -KILL "$(pgrep -P "$switch" -x fabric-cleaner)"
kill_switch
[[ -S $scratch/sockets/vhost ]] || fail "something cleaned up all the same"
has_no_interfaces() { ! ip link show made && ! ip -n guest link show roce0; } &>/dev/null
until_true has_no_interfaces
exits 0 "$ROCELAB" run "${all[@]}" -- true
leaves_nothing "the next run"

case_ "a link that was mirrored down comes up again"
start_switch "$ROCELAB" run "$(star 2 1G '.hosts = {h0: {attach: "af_packet:packet"}, h1: {attach: "af_xdp:steered"}} | .xdp.steer = "all" | .live.mirror_link = true')"
ip link set packet-far down
until_true grep -q "follows the other side down" "$errors"
kill_switch
ip link set packet-far up
leaves_nothing "a mirrored link"

case_ "two fabrics with the same addresses run side by side, and each has only its own traffic"
declare -A size=([one]=4096 [two]=8192)
for name in one two; do
    exits 0 "$ROCELAB" run "$(star 3 1G ".hosts.h2.attach = \"tap:$name\" | .live = {programs: \"normal\", frames: 8192}")" --detach --name $name
    settle_in $name $name 198.18.0.3/15
    "$ROCELAB" exec h0 --name $name -- timeout 100 ibv_rc_pingpong -e -g 1 -n 10 -c -s "${size[$name]}" >/dev/null &
done
clients=()
for name in one two; do
    "$ROCELAB" exec h1 --name $name --wait-for h0:18515 -- timeout 100 ibv_rc_pingpong -e -g 1 -n 10 -c -s "${size[$name]}" '{h0}' >/dev/null &
    clients+=($!)
done
for client in "${clients[@]}"; do wait "$client" || fail "a client failed"; done
inside one ping -q -c 1 -W 30 -s 3000 198.18.0.1 >/dev/null || fail "one's h0 did not answer"
exits 0 ctl stop --name one --json
holds '.totals.delivered_bytes == 2 * 10 * 4096 and (.ports[] | select(.name == "s0->h2") | .tx_bytes > 3000)'
inside two ping -q -c 1 -W 30 198.18.0.1 >/dev/null || fail "two's h0 did not answer"
exits 0 ctl stop --name two --json
holds '.totals.delivered_bytes == 2 * 10 * 8192 and (.ports[] | select(.name == "s0->h2") | .tx_bytes < 3000)'
leaves_nothing "both"
