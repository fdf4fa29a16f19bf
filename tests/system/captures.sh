#!/bin/bash
# pcap hosts and --capture, with tshark as the judge. Needs no privilege.
source tests/system/replay.sh

case_ "Soft-RoCE's frames cross byte for byte, or marked"
gather tests/data/soft-roce/*.pcap
same "$(wc -l <"$scratch/sent")" 457 "frames in the captures"
crosses_unchanged
crosses_marked

case_ "frames keep their recorded spacing"
cp tests/data/soft-roce/ack_loss.pcap "$in"
replay sim --set topology.rate=10000G --set topology.delay=1ms
cmp <(decode "$in" -T fields -e frame.time_relative | awk '{printf "%.6f\n", $1 + 0.002}') \
    <(decode "$out" -T fields -e frame.time_epoch | awk '{printf "%.6f\n", $1}')

case_ "tshark decodes our pause frames and raw frames"
capture=$scratch/links.pcapng
exits 0 "$ROCELAB" sim config/incast.json --json --capture "$capture" --set workload.0.bytes=400KB --set switch.buffer.size=4MB \
    --set workload.0.vlan=7 --set 'workload.1={"kind": "raw", "from": "h0", "to": "h1", "frames": 5, "ipv6": true, "size": 201}'
holds ".totals.hops == $(decode "$capture" | wc -l) and .totals.pause_frames > 0"
pfc='eth.dst == 01:80:c2:00:00:01 && macc.opcode == 0x0101 && macc.cbfc.enbv == 8 && frame.len == 60'
holds ".totals.pause_frames == $(decode "$capture" -Y "$pfc && macc.cbfc.pause_time.c3 == 65535" | wc -l)"
holds "([.ports[].resume_frames] | add) == $(decode "$capture" -Y "$pfc && macc.cbfc.pause_time.c3 == 0" | wc -l)"
holds "([.flows[].frames] | add) * 2 == $(decode "$capture" -Y 'infiniband.bth.opcode == 0x24' | wc -l)"
same "$(decode "$capture" -Y '_ws.malformed' | wc -l)" 0 "malformed frames"
exits 0 "$ROCELAB" sim config/incast.json --set workload.0.bytes=4KB --capture "$capture" --capture-link 's0->h0'
same "$(decode "$capture" -T fields -e frame.interface_name | uniq -c | xargs)" "8 s0->h0" "frames by link"

case_ "truncated and oversize frames are counted, and the rest cross"
editcap -F pcap -s 100 tests/data/soft-roce/rc_write.pcap "$in"
replay sim
holds '.drops == {truncated: 20}'
cp tests/data/soft-roce/rc_send_mtu4096.pcap "$in"
replay run --set switch.max_frame=2000
holds '.drops == {oversize: 8}'
cmp <(frames_of "$out") <(frames_of "$in" -Y 'frame.len <= 2000')
head -c -10 tests/data/soft-roce/rc_write.pcap >"$in"
replay sim
holds '.drops == {truncated: 1}'
warns capture_damaged

case_ "no file is lost to a mistake"
cp tests/data/soft-roce/rc_write.pcap "$in"
echo precious >"$out"
scenario=$scratch/star.json
refuses hosts.h0.attach "another name" "$ROCELAB" sim "$scenario" --set hosts.h0.attach=pcap:,"$in"
refuses --capture "another name" "$ROCELAB" sim "$scenario" --capture "$scenario"
refuses hosts.h1.attach "pcap or pcapng" "$ROCELAB" sim "$scenario" --set hosts.h1.attach=pcap:"$scenario"
refuses no-such-program "check the name" "$ROCELAB" run "$scenario" --capture "$scratch/new" -- no-such-program
cmp "$in" tests/data/soft-roce/rc_write.pcap
same "$(cat "$out")" precious "the output of runs that never began"
[[ ! -e $scratch/new ]] || fail "a run that never began left a file"
exits 1 "$ROCELAB" sim "$scenario" --json --capture /dev/full
warns write_failed
exits 0 "$ROCELAB" compare "$scenario" --variant all --variant 'none:faults.0.link=h1->s0,faults.0.down=true'
same "$(decode "$scratch/out-1.pcap" | wc -l) $(decode "$scratch/out-2.pcap" | wc -l)" "25 0" "frames of each variant"
