#!/bin/bash
# memif ports, against DPDK's own client. Needs no privilege.
source tests/system/common.sh

sockets=("$scratch"/{0,1,2}.sock)
scenario=$(star 3 100M ".hosts = ([range(3) | {key: \"h\(.)\",
    value: {attach: \"memif:$scratch/\(.).sock\", mac: \"02:00:00:00:00:0\(. + 1)\"}}] | from_entries)")
peer() { "$build/tests/memif_peer" "$@" "${sockets[@]}" >"$scratch/peer"; }
peer_holds() { holds --argjson peer "$(tail -1 "$scratch/peer")" "\$peer as \$p | $1"; }

case_ "an incast at path MTU 4096 is paused and pushed back, and every frame arrives intact"
start_switch "$ROCELAB" run "$scenario" --set switch.buffer.size=400KB --set switch.ecn.kmin=10KB --set edge.queue=20KB
peer 4154 1e9 0.3
stop_switch
peer_holds "\$p.sent > 0 and \$p.received == \$p.sent and \$p.damaged == 0 and \$p.pauses > 0"
holds '.totals.drops == 0 and .totals.pause_frames > 0 and .totals.ecn_marks > 0 and .fidelity.outside.edge_overflow == null'
for socket in "${sockets[@]}"; do [[ ! -e $socket ]] || fail "$socket is still there"; done

case_ "without timestamps, a stopped switch still makes no false incast"
start_switch "$ROCELAB" run "$scenario" --set switch.pfc.enabled=false --set switch.buffer.size=200KB
: >"$scratch/peer"
peer 1082 40e6 2 &
until_true grep -q sending "$scratch/peer"
sleep 0.2
kill -STOP "$switch"
sleep 0.1
kill -CONT "$switch"
wait $!
stop_switch
holds '.totals.drops == 0 and .fidelity.max_late_ns >= 100e6 and .fidelity.faithful == false'

case_ "a second run leaves our sockets alone, and hosts may vanish in mid-burst"
start_switch "$ROCELAB" run "$scenario" --set topology.rate=400G --set live.polling=busy
(result=$scratch/second errors=$scratch/second-errors && refuses 0.sock "in use" "$ROCELAB" run "$scenario")
peer 1082 0 0.3
has_let_go() { ! grep -q memif_region "/proc/$switch/maps"; }
until_true has_let_go
stop_switch
peer_holds "\$p.damaged == 0 and .attachments[0].tx_frames >= \$p.received"
