#!/bin/bash
# af_packet and tap ports, between network namespaces.
source tests/system/common.sh
need_namespaces

lab=testbed/veth-lab
undo+=("$lab down")
$lab up 3
switch_on() { start_switch $lab exec "$ROCELAB" run "$@"; }
count_of() { $lab run "$1" cat "/sys/class/net/eth0/statistics/$2"; }
is_listening() { [[ $($lab run h0 ss -Hltn 'sport = :5201') ]]; }

# Sends 5 MB over TCP from h1 to an address of h0.
transfer() {
    $lab run h0 timeout 60 iperf3 -s -1 >/dev/null 2>&1 &
    until_true is_listening
    $lab run h1 timeout 60 iperf3 -c "$1" -n 5M >/dev/null || fail "TCP did not cross to $1"
    wait $! || true
}

case_ "ARP, ND, jumbo frames, fragments and TCP cross, no sooner than the links allow"
switch_on config/veth-lab.json --set nic.mtu=4096 --set topology.delay=1ms
$lab run h1 ping -c 1 -w 60 -M 'do' -s 4172 192.0.2.1 >/dev/null
$lab run h2 ping -c 1 -w 60 -s 20000 192.0.2.1 >/dev/null
$lab run h1 ping -c 1 -w 60 2001:db8::3 >/dev/null
fastest=$($lab run h1 ping -c 5 -w 60 -i 0.05 192.0.2.1 | awk -F'[/ ]' '/^rtt/ {print $7}')
transfer 192.0.2.1
stop_switch
holds "$fastest >= 4 and .status == \"stopped\" and ([.attachments[] | .unfinished_checksums + .super_frames] | add) == 0"

case_ "offloads that were left on are counted, with the remedy"
switch_on config/veth-lab.json
# Turned on in mid-stream, since with them no connection is made.
$lab run h0 iperf3 -s -1 >/dev/null 2>&1 &
server=$!
until_true is_listening
$lab run h1 iperf3 -c 192.0.2.1 -t 100 -b 100M >/dev/null 2>&1 &
client=$!
has_received() { (($(count_of h0 rx_bytes) > $1)); }
until_true has_received $(($(count_of h0 rx_bytes) + 5000000))
$lab run h1 ethtool -K eth0 tx on tso on gso on >/dev/null
has_retransmitted() { [[ $($lab run h1 ss -Hti 'dport = :5201') == *backoff* ]]; }
until_true has_retransmitted
kill -KILL $client $server
wait $client $server 2>/dev/null || true
$lab run h1 ethtool -K eth0 tx off >/dev/null
stop_switch
holds '.attachments[1].super_frames > 0 and .fidelity.outside.super_frame == .attachments[1].super_frames'
holds '.attachments[1].unfinished_checksums > 0 and any(.warnings[]; .where == "h1" and (.message | test("ethtool -K IF tx off")))'

# Nothing but our own frames from here on, so that they can be counted exactly.
for host in h0 h1 h2; do
    $lab run $host sysctl -qw net.ipv6.conf.eth0.disable_ipv6=1
    $lab run $host ip neigh flush all
    $lab run $host ip -4 addr flush eth0
done
lossy=$(star 3 100M '.switch = {pfc: {enabled: false}, buffer: {size: "64KB"}} |
    .hosts = ([range(3) | {key: "h\(.)", value: {attach: "af_packet:h\(.)", mac: "02:00:00:00:00:0\(. + 1)"}}] | from_entries)')

# Two senders at 40 % of h0's port, and a switch that is stopped for 100 ms in their midst.
cat >"$scratch/stall" <<END
#!/bin/bash
set -e
arrived() { $lab run h0 cat /sys/class/net/eth0/statistics/rx_packets; }
before=\$(arrived)
for host in 1 2; do $lab run h\$host $build/tests/blast eth0 \$host 0 1082 40e6 2 >$scratch/sent\$host & done
while ((\$(arrived) < before + 100)); do sleep 0.01; done
kill -STOP \$PPID; sleep 0.1; kill -CONT \$PPID
wait
END
chmod +x "$scratch/stall"

stall() {
    local before sent
    before=$(count_of h0 rx_packets)
    exits 0 $lab exec "$ROCELAB" run "$lossy" --json "$@" -- "$scratch/stall"
    sent=$(($(cat "$scratch/sent1") + $(cat "$scratch/sent2")))
    holds '.totals.drops == 0 and .fidelity.max_late_ns >= 50e6 and .fidelity.faithful == false'
    holds ".fidelity.outside_drops == $sent - $(($(count_of h0 rx_packets) - before))"
}

case_ "a stopped switch makes no false incast, and says that it was late"
stall --set live.ring=16384
holds '.fidelity.outside_drops == 0'

case_ "what the kernel lost meanwhile is counted to the frame"
stall --set live.ring=64
holds '.fidelity.outside.kernel_ring > 0'
warns kernel_ring

case_ "a frame too long for the switch or for its interface is counted, and the next one crosses"
$lab exec ip link set h0 mtu 1500
exits 0 $lab exec "$ROCELAB" run "$lossy" --json --set switch.max_frame=3000 -- \
    sh -c "for length in 4154 2058 1082; do $lab run h1 $build/tests/blast eth0 1 0 \$length 1 0.5; done"
holds '.drops == {oversize: 2} and .attachments[0].tx_frames == 1'

case_ "VLAN tags and all else cross a kernel port byte for byte"
mergecap -a -F pcap -w "$scratch/joined.pcap" tests/data/soft-roce/*.pcap
editcap -F pcap -S -0 "$scratch/joined.pcap" "$scratch/in.pcap"
$lab exec ip link add near mtu 4200 type veth peer name far mtu 4200
$lab exec sysctl -qw net.ipv6.conf.{near,far}.disable_ipv6=1
for end in near far; do $lab exec ip link set $end up; done
pair() { star 2 1G ".hosts = {h0: {attach: \"$1\"}, h1: {attach: \"$2\"}} | .switch.ecn.enabled = false"; }
cp "$(pair "pcap:$scratch/in.pcap" af_packet:near)" "$scratch/sender.json"
exits 0 $lab exec "$ROCELAB" run "$(pair af_packet:far "pcap:,$scratch/out.pcap")" --json -- \
    "$ROCELAB" run "$scratch/sender.json" -- true
cmp <(frames_of "$scratch/out.pcap" | sort) <(frames_of "$scratch/in.pcap" | sort)

case_ "tap: makes interfaces that carry path MTU 4096 and TCP, in under 512 MiB, and removes them"
taps=$(pair tap:ta tap:tb)
switch_on "$taps"
for place in "ta h0 1" "tb h1 2"; do
    read -r tap host number <<<"$place"
    $lab exec ip link set "$tap" netns "$LAB_NAME.$host"
    $lab run "$host" ip addr add "203.0.113.$number/24" dev "$tap"
    $lab run "$host" ip link set "$tap" up
done
$lab run h1 ping -c 1 -w 60 -M 'do' -s 4172 203.0.113.1 >/dev/null
transfer 203.0.113.1
resident=$(awk '/VmHWM/ {print $2}' "/proc/$switch/status")
stop_switch
[[ ${SANITIZED:-} ]] || ((resident < 512 * 1024)) || fail "it took $resident KiB"
holds '[.attachments[].unfinished_checksums] == [0, 0]'
has_no_tap() { ! "$@" ip link show ta >/dev/null 2>&1; }
has_no_tap $lab run h0 || fail "ta is still there"

case_ "they go even after SIGKILL"
switch_on "$taps"
kill -KILL "$switch"
wait "$switch" 2>/dev/null || true
switch=
until_true has_no_tap $lab exec

case_ "interfaces and privileges that are missing"
refused_here() { refuses "$1" "$2" $lab exec "${@:3}"; }
refused_here 'hosts.h0.attach: there is no interface "nope"' "ip link" "$ROCELAB" run "$(pair af_packet:nope tap:ta)"
refused_here hosts.h1.attach "ip link set h0 mtu 4200" "$ROCELAB" run "$(pair tap:ta af_packet:h0)" --set nic.mtu=4096
has_no_tap $lab exec || fail "a refused run left ta behind"
refused_here hosts.h0.attach af_packet:h1 "$ROCELAB" run "$(pair tap:h1 tap:ta)"
exits 1 $lab exec "$ROCELAB" run config/veth-lab.json -- "$ROCELAB" run config/veth-lab.json
grep -q "another rocelab is attached to h0" "$errors" || fail "two runs shared an interface"
$lab exec ip link set near down
refused_here hosts.h0.attach "ip link set near up" "$ROCELAB" run "$(pair af_packet:near tap:ta)"
powerless=(setpriv --bounding-set=-all --inh-caps=-all "$ROCELAB" run)
refused_here hosts.h0.attach CAP_NET_RAW "${powerless[@]}" "$(pair af_packet:h1 tap:ta)"
refused_here hosts.h0.attach "run as root" "${powerless[@]}" "$(pair tap:ta tap:tb)"
