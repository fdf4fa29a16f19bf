#!/bin/bash
# `inspect` against how each capture was made, against Wireshark's tools, and against runs' results.
source tests/system/common.sh
data=tests/data/soft-roce
file=$scratch/capture

inspect() { exits 0 "$ROCELAB" inspect "$1" --json; }

case_ "Soft-RoCE's captures"
# The file, its frames, the payload that its programs moved, its finding, and what else must hold.
while read -r name frames bytes code filter; do
    "$ROCELAB" inspect "$data/$name.pcap" --json | tee -a "$scratch/all" >"$result"
    holds ".frames == $frames and .roce_frames == $frames and .checked_icrc == $frames and .bad_icrc == 0
        and .copies == 0 and .delivered_bytes == $bytes and [.findings[].code] == [\"$code\"] - [\"-\"]
        and (.queue_pairs[0] as \$q | .connections[0] as \$c | .findings[0].message as \$m | $filter)"
done <<'END'
rc_send 30 24576 - [.queue_pairs[] | .messages.SEND, .acks, .path_mtu] == [3, 3, 1024, 3, 3, 1024]
rc_send_mtu4096 16 40000 - $q.path_mtu == 4096
rc_write 25 20480 - $q.messages == {WRITE: 5} and $q.ect == false and $q.vlan == null
rc_write_imm 4 2501 - $q.immediates == 1
rc_read 25 20480 - $q.messages == {READ: 5} and .gaps == 0
rc_fetch_add 10 0 - $q.messages == {FetchAdd: 5}
rc_cmp_swap 10 0 - $q.messages == {CmpSwap: 5}
rc_psn_wrap 7 6144 - $q.psn_wraps == 1 and .gaps == 0
ud_send 6 3072 - $q.service == "UD"
uc_send 24 24576 - $q.service == "UC" and $q.acks == 0
cm_rping 29 384 - $c.outcome == "disconnected" and $c.from == "192.0.2.1" and $c.qp == $q.qp
cm_reject 2 0 connection_rejected $c.reason == 8 and $c.port == 7999 and ($m | test("nothing listens"))
ipv6_rc_send 30 24576 - $q.from == "2001:db8::1"
ipv6_cm_rping 29 384 - $c.to == "2001:db8::2" and $c.qp == $q.qp and $c.source_qp == $q.source_qp
vlan100_cm_rping 29 384 - all(.queue_pairs[]; .vlan == 100 and .pcp == 3)
tos106 25 20480 - $q.dscp == 26 and $q.ect and .ce_packets == 0
ce_marked 25 20480 ce_without_cnp $q.ce_packets == 20 and $q.ce_share == 1 and .cnps == 0
go_back_n 40 20480 packet_loss $q.recovery == "go-back-n" and ($q.resends.nak | [.nak_frame, .frame, .packets]) == [21, 22, 15]
tail_loss_timeout 31 20480 timeout $q.resends.timeout.frame == 24 and .naks == 0 and ($m | test("tail loss"))
read_response_loss 43 20480 response_loss ($m | test("Frame 25 asks again for 3072 bytes")) and .timeouts == 0
ack_loss 3 64 timeout ($q.resends.timeout.after_ns / 1e6 | round) == 67 and ($m | test("acknowledgement was lost"))
rnr_nak 12 64 receiver_not_ready .nak_kinds.not_ready == 5 and .timeouts == 0 and ($m | test("code 26 .81.92 ms.*succeeded"))
nak_remote_access 2 0 remote_access_error .naks == 1
END
mergecap -a -w "$file" "$data"/*.pcap
same "$(jq -rs '[.[].opcodes | to_entries[]] | group_by(.key)[] | map(.value) | add' "$scratch/all" | xargs)" \
    "$(decode "$file" -T fields -e infiniband.bth.opcode | sort -n | uniq -c | awk '{print $1}' | xargs)" \
    "frames by opcode"
exits 0 "$ROCELAB" inspect "$data/go_back_n.pcap"
{ grep -q '^packet_loss: 192.0.2.1 -> 192.0.2.2' "$result" && grep -q 'Remedy: ' "$result"; } ||
    fail "the text lacks its finding"

case_ "other forms of one capture"
lossy=$data/go_back_n.pcap
plain=$("$ROCELAB" inspect "$lossy" --json)
alike() { holds --argjson plain "$plain" ".queue_pairs == \$plain.queue_pairs and .bad_icrc == 0 and $1"; }
for format in pcapng nsecpcap modpcap; do
    editcap -F $format "$lossy" - | inspect -
    alike true
done
editcap -F pcap -C 14 -T rawip "$lossy" "$scratch/raw"
inspect "$scratch/raw"
alike true
mergecap -w "$file" "$lossy" "$scratch/raw"
inspect "$file"
holds '.copies == 40 and .naks == 1 and .retransmitted_packets == 15 and .gaps == 1'
mergecap -F pcap -w "$file" "$lossy" "$lossy"
inspect "$file"
holds '.copies == 40 and .naks == 1 and .retransmitted_packets == 15'
editcap -s 96 "$lossy" "$file"
inspect "$file"
alike '.truncated_frames == 34 and .checked_icrc == 6'
head -c -10 "$lossy" | inspect -
holds '.frames == 39 and .findings[-1].code == "capture_damaged"'

case_ "parts of captures"
finds() { holds "[.findings[].code] == ($1) and (.findings[0].message | test(\"$2\")) and ${3:-true}"; }
decode $data/rnr_nak.pcap -Y 'ip.src == 192.0.2.1' -w "$file"
inspect "$file"
finds '["unexplained_resends"]' 'lacks the way back' '.timeouts == 0'
editcap -r $data/rc_write.pcap "$scratch/early" 1-12
editcap -r $data/rc_write.pcap "$scratch/late" 13-25
mergecap -a -w "$file" "$scratch/late" "$scratch/early"
inspect "$file"
finds '["time_runs_backwards"]' 'frame 14' '.retransmitted_packets == 0 and (.findings[0].remedy | test("reordercap"))'
editcap -r "$lossy" "$file" 21-40
inspect "$file"
finds '["packet_loss"]' 'Resending starts at PSN 4174185 in frame 2'
# A MAD starts at byte 62. Its 40th byte ends a REQ's port, and its 120th the timeout.
editcap -s 101 $data/cm_reject.pcap "$file"
inspect "$file"
finds '["truncated"]' '2 connection-manager messages unread' '.connections == []'
for length in 102 128; do
    editcap -s $length $data/cm_reject.pcap "$file"
    inspect "$file"
    finds '["connection_rejected", "truncated"]' 'nothing listens' \
        '(.connections[0] | .port == 7999 and .path_mtu == null and .timeout_ns == null)'
done
inspect $data/ipv6_cm_rping.pcap
whole=$(jq .connections "$result")
editcap -s 256 $data/ipv6_cm_rping.pcap - | inspect -
holds ".connections == $whole"

case_ "what is no capture is refused"
refuses "$scratch/absent" "give a path" "$ROCELAB" inspect "$scratch/absent"
refuses README.md "pcap or pcapng" "$ROCELAB" inspect README.md
gzip <"$lossy" >"$file"
refuses "standard input" zcat "$ROCELAB" inspect - <"$file"
editcap -T ieee-802-11 "$lossy" "$file"
refuses "$file" "Ethernet interface" "$ROCELAB" inspect "$file"

case_ "a run's capture, in which each packet is on every link, gives the run's result"
# agrees JQ-CHANGES FILTER: the second shows that the run did what it was meant to.
agrees() {
    jq -n '{topology: {kind: "leaf-spine", leaves: 2, spines: 2, hosts_per_leaf: 2, rate: "100G"},
            nic: {mtu: 1024, timeout: "200us"}, workload: [{kind: "incast", to: "h0", bytes: "500KB"}]} | '"$1" |
        "$ROCELAB" sim - --json --capture "$file" >"$scratch/run.json"
    inspect "$file"
    # shellcheck disable=SC2016
    holds --slurpfile runs "$scratch/run.json" '$runs[0] as $run | . as $seen |
        all("naks", "cnps", "pause_frames", "retransmitted_bytes", "delivered_bytes"; $seen[.] == $run.totals[.])
        and .roce_frames + .pause_frames + .resume_frames == $run.totals.hops and '"$2"
}
loss='.faults = [{link: "leaf0->h0", drop_every: 97}]'
# shellcheck disable=SC2016
{
    agrees "$loss" '.naks > 0 and .timeouts == $run.totals.timeouts and all(.queue_pairs[]; .recovery == "go-back-n")'
    agrees "$loss"' | .nic.recovery = "selective" | .switch.balance = "spray"' \
        '.naks > 0 and .timeouts == 0 and all(.queue_pairs[]; .recovery == "selective")'
    agrees "$loss"' | .workload[0].op = "read"' '.retransmitted_bytes > 0 and .naks == 0'
    agrees '.switch = {buffer: {size: "1MB"}, ecn: {kmin: "10KB", kmax: "400KB"}}' \
        '.cnps > 0 and .pause_frames > 0 and ([.queue_pairs[].cnps] | add) == .cnps
        and .ce_packets == $run.totals.ecn_marks'
    agrees '.nic += {timeout: "20us", cc: "none", mtu: 4096} | .switch.buffer.size = "2MB" | .workload[0].bytes = "1MB"' \
        '$run.totals.drops == 0 and $run.totals.timeouts > 0 and [.findings[].code] - ["pauses", "ce_without_cnp"] == ["premature_timeout"]'
}

case_ "each port is paused for as long as the run says, at any rate"
# Pauses that end with XON, and a storm's last one, which runs out. Stamps are cut to nanoseconds.
# shellcheck disable=SC2016
for rate in 25G 400G; do
    agrees '.topology.rate = "'$rate'" | .hosts.h1.rate = "10G" | .switch.buffer.size = "500KB" | .nic += {cc: "none", timeout: "67ms"}
            | .faults = [{link: "h0->leaf0", pause_storm: true, start: "5us", end: "10us"}]' \
        '(.pauses | length) > 3 and (.pauses | length) == ([$run.ports[] | select(.paused_ns > 0)] | length)
        and all(.pauses[]; . as $pause | (.interface | split("->") | reverse | join("->")) as $held |
            (.rate_assumed | not) and
            (.paused_ns - ($run.ports[] | select(.name == $held).paused_ns) | fabs) <= $pause.pause_frames + 1)'
done

case_ "a ring around a drop delivers what its last link carried, and no faster"
incast=$(star 9 100G '.switch.buffer.size = "2MB" | .nic.dscp = 0 | .workload = [{kind: "incast", to: "h0", bytes: "1MB"}]')
exits 0 "$ROCELAB" sim "$incast" --capture "$file" --capture-ring 100
arrived=$(decode "$file" -Y 'frame.interface_name == "s0->h0" && !frame.comment' | wc -l)
inspect "$file"
holds ".dropped_frames > 0 and .delivered_bytes == $arrived * 4096 and all(.queue_pairs[]; .goodput_bps < 30e9)"
holds '.findings[] | select(.code == "congestion").message | test("sent (that host )?[1-9]")'

case_ "a ring's resends are those on the sender's link, though their originals came before it"
exits 0 "$ROCELAB" sim config/watch.json --set stop=200ms --set 'faults.0={"link": "leaf0->h0", "drop": [3000]}' --capture "$file" --capture-ring 200
read -r number source < <(decode "$file" -Y frame.comment -T fields -e frame.number -e ip.src)
decode "$file" -Y "frame.number > $number && ip.src == $source && frame.interface_name matches \"^h\"" -T fields -e frame.number -e infiniband.bth.psn |
    awk 'NR > 1 && $2 <= last {again = 1} again {print} {last = $2}' >"$scratch/resends"
read -r number psn <"$scratch/resends"
inspect "$file"
holds ".retransmitted_bytes == $(wc -l <"$scratch/resends") * 4096 and any(.findings[].message; contains(\"at PSN $psn in frame $number\"))"

public=../shared/data/public/frames
if [[ -d $public ]]; then
    case_ "hardware NICs and NCCL"
    inspect $public/captured-frames.pcap
    holds '.roce_frames == 10 and .checked_icrc == 10 and .bad_icrc == 0 and .cnps == 1 and .naks == 0'
    inspect $public/rxe-nccl-ring2_node1.pcap
    holds ".roce_frames == $(decode $public/rxe-nccl-ring2_node1.pcap -Y infiniband | wc -l) and .findings == []"
else
    echo "skipped a part: other people's captures are not in the repository ($public)"
fi
