#!/bin/bash
# af_xdp ports, between network namespaces.
source tests/system/common.sh
source tests/xdp/frames.sh
need_namespaces
grep -q '^XDP ' /proc/net/protocols || skip "the kernel has no AF_XDP (CONFIG_XDP_SOCKETS)"
is_linux() { printf '%s\n' "$1" "$(uname -r)" | sort -CV; }
is_linux 6.8 || skip "it needs Linux 6.8, for AF_XDP's long frames and stripped VLAN tags"

lab=testbed/veth-lab blast=$build/tests/blast
undo+=("$lab down")
$lab up 2
box() { $lab exec "$@"; }
box sysctl -qw net.ipv6.conf.default.disable_ipv6=1
count_of() { $lab run "$1" cat "/sys/class/net/eth0/statistics/$2"; }
pair() {
    star 2 1G ".hosts = {h0: {attach: \"$1\"}, h1: {attach: \"$2\"}} |
        .switch.ecn.enabled = false | .live = {ring: 1024, frames: 4096}"
}
wire=$scratch/wire.json
cp "$(pair af_xdp:h0 af_xdp:h1)" "$wire"
switch_on() { start_switch $lab exec "$ROCELAB" run "$@"; }
crosses() { exits 0 box "$ROCELAB" run "$1" --json "${@:2}"; }
state_of_links() { box ip -d link show && box ethtool -k h1; }
is_listening() { [[ $("$@" ss -Hltn 'sport = :5201') ]]; }

# Prints a PROGRAM that does something while its rocelab is stopped. An answer from the worker shows
# that the run's clock has started.
while_stopped() {
    echo "$ROCELAB ctl status >/dev/null || exit; kill -STOP \$PPID
        until grep -q stopped /proc/\$PPID/status; do :; done; $1; kill -CONT \$PPID"
}

# transfer ADDRESS PLACE...: sends a file over TCP from h1 to a server in that place.
head -c 1000000 /dev/urandom >"$scratch/file"
transfer() {
    "${@:2}" timeout 60 socat -u TCP-LISTEN:5201,reuseaddr "CREATE:$scratch/copy" &
    until_true is_listening "${@:2}"
    $lab run h1 timeout 60 socat -u "OPEN:$scratch/file" "TCP:$1:5201" || fail "TCP did not reach $1"
    wait $!
    cmp "$scratch/file" "$scratch/copy"
}

case_ "with all frames steered, ARP, ND, long frames and TCP cross the model; offloads are found out"
switch_on "$wire" --set xdp.steer=all --set nic.mtu=4096 --set topology.delay=1ms
$lab run h1 ping -c 1 -w 60 2001:db8::1 >/dev/null
fastest=$($lab run h1 ping -c 3 -w 60 -i 0.02 -M 'do' -s 4172 192.0.2.1 | awk -F'[/ ]' '/^rtt/ {print $7}')
transfer 192.0.2.1 $lab run h0
$lab run h1 ethtool -K eth0 tx on >/dev/null
for address in 192.0.2.1 '[2001:db8::1]'; do echo unfinished | $lab run h1 socat -u - "UDP-SENDTO:$address:9"; done
$lab run h1 ethtool -K eth0 tx off >/dev/null
$lab run h1 ping -c 1 -w 60 192.0.2.1 >/dev/null
stop_switch
holds "$fastest >= 4 and [.attachments[].unfinished_checksums] == [0, 2]"
holds 'all(.attachments[].xdp; .steer == "all" and .mode == "native" and .other_frames > 0 and .kernel_frames == 0)'
holds 'all(.warnings[]; .code | startswith("xdp") | not)'

case_ "on a bridge, RoCE crosses the model while TCP reaches the box and the other host"
box ip link add br0 up type bridge mcast_snooping 0
for end in h0 h1; do box ip link set $end master br0; done
box ip addr add 192.0.2.100/24 dev br0
switch_on "$wire"
(while [[ ! -e $scratch/enough ]]; do $lab run h1 "$blast" eth0 1 0 4154 40e6 0.1; done >"$scratch/sent") &
load=$!
until_true test -s "$scratch/sent"
transfer 192.0.2.100 box
transfer 192.0.2.1 $lab run h0
touch "$scratch/enough"
wait $load
sent=$(jq -s add "$scratch/sent")
has_all() { $lab run h0 nstat -asz IpInAddrErrors | grep -qw "$sent"; } # they are to no address of its own
until_true has_all
stop_switch
holds ".attachments | [.[1].xdp.roce_frames, .[1].rx_frames, .[0].tx_frames] == [$sent, $sent, $sent]"
holds '.attachments[1].xdp | .kernel_frames > 2000000 / 4200 and .other_frames == 0'
holds '.fidelity.outside_drops == 0 and all(.warnings[]; .code | startswith("xdp") | not)'
crosses "$wire" -- $lab run h1 ping -q -f -c 200 192.0.2.1
warns xdp_saw_no_roce
box ip link del br0

# Nothing but our own frames from here on, so that they can be counted exactly.
for host in h0 h1; do
    $lab run $host sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
    $lab run $host ip -4 addr flush eth0
    $lab run $host ip neigh flush all
done

case_ "RoCEv2 in all its forms and pauses are steered, and frames that are nearly so are not"
{ other_frames && roce_frames && pause_frames; } | to_pcap "$scratch/mixed.pcap"
crosses "$(pair "pcap:,$scratch/out.pcap" af_xdp:h1)" -- $lab run h1 "$blast" eth0 "$scratch/mixed.pcap"
holds '.attachments[0].xdp | [.roce_frames, .pause_frames, .other_frames, .kernel_frames] == [9, 2, 0, 10]'
cmp <(frames_of "$scratch/out.pcap") <(roce_frames)

case_ "a host's pause holds what is sent to it, for its time"
pause_frames | tail -1 | to_pcap "$scratch/pause.pcap"
# 65,535 quanta are over five minutes at this rate, so of two frames only the second, lossy one comes.
lossless=${macs:12}${macs:0:12}$(ipv4 11 4000)$to_roce$write
printf '%s\n' "$lossless" "${lossless/0800456a/08004500}" | to_pcap "$scratch/back.pcap"
before=$(count_of h1 rx_packets)
switch_on "$wire" --set topology.rate=100K
$lab run h1 "$blast" eth0 "$scratch/pause.pcap" >/dev/null
$lab run h0 "$blast" eth0 "$scratch/back.pcap" >/dev/null
has_arrived() { (($(count_of "$1" rx_packets) >= $2)); }
until_true has_arrived h1 $((before + 1))
stop_switch
holds '.ports[] | select(.name == "s0->h1") | [.queues[] | select(.paused_ns > 0).priority] == [3]'
holds '.attachments | .[0].rx_frames == 2 and .[1].tx_frames == 1'

case_ "without a bridge, it says at the start what will not cross"
grep -q "ip link set h0 master br0" "$errors" || fail "there was no warning"
warns xdp_not_bridged

case_ "frames cross byte for byte, from four queues and with their tags stripped by an offload"
roce_frames | to_pcap "$scratch/forms.pcap"
mergecap -a -F pcap -w "$scratch/in.pcap" tests/data/soft-roce/*.pcap "$scratch/forms.pcap"
for ends in "source tagger" "near far" "out sink"; do
    read -r one other <<<"$ends"
    shape=(mtu 4200 numrxqueues 4 numtxqueues 4)
    box ip link add "$one" "${shape[@]}" type veth peer name "$other" "${shape[@]}"
    for end in $ends; do box ip link set "$end" up; done
done
# The kernel takes the outer tag off as it receives, and a veth hands it over beside the frame.
box tc qdisc add dev tagger ingress
box tc filter add dev tagger ingress u32 match u32 0 0 action mirred egress redirect dev near
cp "$(pair af_xdp:far af_xdp:out)" "$scratch/inner.json"
crosses "$(pair af_packet:sink "pcap:,$scratch/out.pcap")" -- \
    "$ROCELAB" run "$scratch/inner.json" --set xdp.steer=all -- "$blast" source "$scratch/in.pcap"
cmp <(frames_of "$scratch/out.pcap" | sort) <(frames_of "$scratch/in.pcap" | sort)
(($(box ethtool -S far | grep -cE 'rx_queue_.*_xdp_redirect: [1-9]') > 1)) || fail "one queue took it all"

case_ "what a full ring lost is counted to the frame, and each variant counts from zero"
"$blast" "$scratch/200.pcap" 1 0 4154 200 >/dev/null
before=$(count_of h0 rx_packets)
exits 0 box "$ROCELAB" compare "$wire" --live --json --set live.ring=64 --vary topology.delay=1us,2us -- \
    sh -c "$(while_stopped "$lab run h1 $blast eth0 $scratch/200.pcap")"
holds '[.variants[].result | (.attachments[1] | .xdp.roce_frames, .rx_frames, .xdp.ring_losses), .fidelity.outside.kernel_ring] ==
    [200, 64, 136, 136, 200, 64, 136, 136]'
same $(($(count_of h0 rx_packets) - before)) 128 "frames at h0"

case_ "a backlog enters the model at its times of arrival, so a stopped switch makes no false incast"
incast=$(star 3 100M '.live = {ring: 1024, frames: 4096} | .hosts = {h1: {attach: "af_xdp:h1"}, h2: {attach: "af_xdp:far"},
    h0: {attach: "pcap:,/dev/null", mac: "02:00:00:00:00:01"}}')
crosses "$incast" -- sh -c "$(while_stopped "$blast near 2 0 1082 20e6 0.15 & $lab run h1 $blast eth0 1 0 1082 40e6 0.15; wait")"
holds '.fidelity.outside_drops == 0 and .fidelity.max_late_ns > 100e6'
holds '[.ports[] | select(.name == "s0->h0").tx_frames] == [[.attachments[].rx_frames] | add]'
holds '[.ports[].queue_max_bytes] | max <= 4 * 1086'

case_ "frames on a queue that came later, frames too long, and those for a host that is down are counted"
box ethtool -L near tx 1
box ethtool -L far rx 1
crosses "$scratch/inner.json" --set xdp.steer=all -- sh -c "ethtool -L far rx 4; ethtool -L near tx 4
    until ip link show near | grep -q 'state UP'; do sleep 0.01; done
    $blast source $scratch/in.pcap >$scratch/sent"
holds ".attachments[0] | .xdp.steering_losses > 0 and .xdp.steering_losses + .rx_frames == $(<"$scratch/sent")"
holds '.fidelity.outside.kernel_ring == .attachments[0].xdp.steering_losses'
warns xdp_steering_losses
box ip link set h0 mtu 1500
crosses "$wire" --set switch.max_frame=3000 -- \
    sh -c "for length in 4154 2058 1082; do $lab run h1 $blast eth0 1 0 \$length 1e6 0.001; done"
holds '.drops == {oversize: 2} and .attachments[0].tx_frames == 1'
box ip link set h0 mtu 4200
"$blast" "$scratch/to-h0.pcap" 1 0 1082 50 >/dev/null
for link in "$lab run h0 ip link set eth0" "ip link set h0"; do
    crosses "$wire" --set hosts.h0.mac=02:00:00:00:00:01 -- \
        sh -c "$(while_stopped "$link down; $lab run h1 $blast eth0 $scratch/to-h0.pcap")"
    holds '.fidelity.outside == {port_down: 50} and .attachments[0].tx_frames == 0'
    box sh -c "$link up"
done

case_ "a lost carrier is passed on only where all frames are steered, and frames cross once it is back"
has_carrier() { [[ $($lab run "$1" cat /sys/class/net/eth0/carrier) == "$2" ]]; }
switch_on "$wire" --set live.mirror_link=true --set hosts.h1.xdp.steer=all
$lab run h0 ip link set eth0 down
until_true has_carrier h1 0
$lab run h0 ip link set eth0 up
until_true has_carrier h1 1
before=$(count_of h1 rx_packets)
$lab run h0 "$blast" eth0 "$scratch/back.pcap" >/dev/null
until_true has_arrived h1 $((before + 2))
$lab run h1 ip link set eth0 down
until_true grep -q "h0 (af_xdp:h0) keeps its carrier" "$errors"
has_carrier h0 1 || fail "a shared interface was taken down"
stop_switch
$lab run h1 ip link set eth0 up

case_ "a driver without XDP gets the kernel's, and an interface that is removed is reported"
box ip link add upper link h0 address 02:00:00:00:00:02 up type macvlan
"$blast" "$scratch/to-h1.pcap" 0 1 4154 20 >/dev/null
crosses "$(pair af_xdp:upper "pcap:,$scratch/out.pcap")" -- \
    sh -c "$lab run h0 $blast eth0 $scratch/to-h1.pcap; ip link del upper"
warns xdp_interface_gone
holds '.attachments[0].xdp | .mode == "generic" and .roce_frames == 20'
warns xdp_generic
cmp <(frames_of "$scratch/out.pcap") <(frames_of "$scratch/to-h1.pcap")

case_ "nothing stays attached or changed after SIGKILL, though its program lives on for a while"
is_settled() { ! box ip link show | grep -qE 'h[01]@.*state (DOWN|LOWERLAYERDOWN)'; }
until_true is_settled
before=$(state_of_links)
: >"$errors"
$lab exec "$ROCELAB" run "$wire" -- sh -c "trap '' TERM; echo \$\$ >$scratch/pid; exec sleep 300" 2>>"$errors" &
switch=$!
until_true test -s "$scratch/pid"
[[ $(box ip -d link show h1) == *xdp*"promiscuity 1"* ]] || fail "it was not attached"
kill -KILL "$switch"
wait "$switch" 2>/dev/null || true
switch=
same "$(state_of_links)" "$before" "the interfaces"

case_ "it can start again at once, and does not share an interface"
exits 1 box "$ROCELAB" run "$wire" -- "$ROCELAB" run "$(pair af_packet:h0 af_packet:h1)"
grep -q "another rocelab is attached to h0" "$errors" || fail "two runs shared an interface"
same "$(state_of_links)" "$before" "the interfaces"

case_ "refusals"
refused() { refuses "$1" "$2" box "$ROCELAB" run "${@:3}"; }
refused 'hosts.h0.attach: there is no interface "nope"' "ip link" "$(pair af_xdp:nope af_xdp:h1)"
refused "lo is not an Ethernet interface" "use a veth" "$(pair af_xdp:lo af_xdp:h1)"
box ip link set near mtu 1500 down
refused hosts.h0.attach "ip link set near up" "$(pair af_xdp:near af_xdp:h1)"
box ip link set near up
refused hosts.h0.attach "ip link set near mtu 4200" "$(pair af_xdp:near af_xdp:h1)" --set nic.mtu=4096
for mode in xdpdrv xdpgeneric; do
    box ip link set out mtu 1500 && box ip link set sink mtu 1500
    box ip link set out $mode object "$build/drivers/xdp/steer_plain.bpf.o" section xdp
    refused "another XDP program is attached to out" "ip link set out xdp off" "$(pair af_xdp:out af_xdp:h1)"
    box ip link set out $mode off
done
for kept in "" ,+net_raw,+net_admin,+bpf; do
    refuses hosts.h0.attach CAP_BPF box setpriv "--bounding-set=-all$kept" --inh-caps=-all "$ROCELAB" run "$wire"
done
