#!/bin/bash
# The main job: the kernel's own RoCE, in guests, across the switch.
source tests/system/common.sh
need_namespaces

case_ "the quickstart: two guests write into a third, with PFC on and off"
exits 0 testbed/quickstart --json
on='.variants[0].result' off='.variants[1].result'
guest() { echo ".program.figures[\"guests' $1\"]"; }
holds "$on | .totals | .pause_frames > 0 and [.drops, .naks, .timeouts, .retransmitted_bytes] == [0, 0, 0, 0]"
holds "$on | [$(guest 'NAKs received'), $(guest 'times gone back'), $(guest 'gaps seen'), $(guest 'duplicates seen')] == [0, 0, 0, 0]"
holds "$off | .totals | .pause_frames == 0 and .drops > 0 and .naks > 0 and .retransmitted_bytes > 0"
holds "$off | $(guest 'NAKs received') > 0 and $(guest 'times gone back') > 0 and $(guest 'gaps seen') == .totals.naks"
# Two senders, 80 messages of 64 KiB each, in packets of 1,024 B.
holds "all(.variants[].result; .totals.delivered_bytes == 2 * 80 * 65536 and .fidelity.outside_drops == 0 and
    $(guest 'packets sent') * 1024 == .totals.delivered_bytes + .totals.retransmitted_bytes)"

guests=testbed/guests
undo+=("$guests down")

ping_with_verification() {
    local options="-a 192.0.2.1 -C $1 -S 32768 -V"
    $guests run h0 "timeout 200 rping -s $options" >"$scratch/server" &
    until_true $guests run h0 "rdma resource show cm_id | grep -q LISTEN"
    $guests run h1 "timeout 200 rping -c $options -v | grep -c 'ping data'" >"$scratch/client" || true
    wait $! || fail "the rping server failed: $(cat "$scratch/server")"
    same "$(tail -1 "$scratch/client")" "$1" "verified pings"
}

case_ "rping -V through 1 % loss, on the guests' taps"
$guests up 2
start_switch $guests exec "$ROCELAB" run "$(star 2 1G '.hosts = {h0: {attach: "tap:h0"}, h1: {attach: "tap:h1"}} |
    .faults = [{link: "h0->s0", loss: 0.01, only: "roce"}, {link: "h1->s0", loss: 0.01, only: "roce"}]')"
ping_with_verification 12
stop_switch
holds '.drops.injected > 0 and .totals.retransmitted_bytes > 0'
$guests down

case_ "the same over vhost-user, at path MTU 4096"
start_switch "$ROCELAB" run "$(star 2 1G ".nic.mtu = 4096 |
    .hosts = {h0: {attach: \"vhost:$scratch/h0.sock\"}, h1: {attach: \"vhost:$scratch/h1.sock\"}}")"
GUESTS_VHOST=$scratch GUESTS_MTU=4200 $guests up 2
ping_with_verification 20
$guests down
stop_switch
holds '.totals.drops == 0 and .totals.delivered_bytes >= 20 * 2 * 32768 and .totals.peak_buffer_bytes >= 4158'
