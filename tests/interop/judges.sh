# shellcheck shell=bash
# tshark and an ICRC that is not lib/wire's, as judges of a capture.
source tests/system/common.sh

# shellcheck disable=SC2034 # for the tests
capture=$scratch/capture.pcapng
table=$scratch/table
icrc_judge=$build/tests/interop/icrc_judge

# RoCEv2 sends no UDP checksum, even over IPv6.
preferences=(-o udp.ignore_ipv6_zero_checksum:TRUE -o ip.check_checksum:TRUE)
# tshark guesses at protocols inside a payload, and then finds them malformed, in Linux's frames too.
preferences+=(--disable-heuristic eth_over_ib)
for protocol in smc smb_direct rpcordma nvme-rdma lnet iser infiniband.eoib infiniband_sdp fcoib; do
    preferences+=(--disable-protocol "$protocol")
done

# Writes a line a frame, for `count` to read. Leaves out pauses, and a guest's neighbour discovery.
tabulate() {
    decode "$1" "${preferences[@]}" -Y '!(macc || arp || icmpv6)' -T fields -E occurrence=l \
        -e frame.interface_name -e infiniband.bth.opcode \
        -e infiniband.bth.destqp -e infiniband.bth.psn -e infiniband.aeth.syndrome -e vlan.id \
        -e ipv6.version -e frame.len -e _ws.malformed -e _ws.expert.severity \
        -e infiniband.cm.req.prim_reserved2 -e infiniband.cm.rep.reserved >"$table"
}

# count CONDITION: of the judged capture's frames, in awk. Severity 1048576 is our own comment on
# a lost frame, and tshark's remarks come after it.
count() {
    awk -F '\t' '{link = $1; opcode = $2; qp = $3; psn = $4; syndrome = $5; vlan = $6; ipv6 = $7; ipv4 = !ipv6; bytes = $8
        faulty = $9 != "" || $10 > 1048576; reserved = $11 $12}'" $1 {n++} END {print n + 0}" "$table"
}

some() { (($(count "$1") > 0)) || fail "no frame has $1"; }
none() { same "$(count "$1")" 0 "frames that have $1"; }

# judge FILE: all of those frames are RoCE, well formed, and have the right ICRC.
judge() {
    tabulate "$1"
    some 1
    none 'faulty || opcode == ""'
    same "$("$icrc_judge" "$1")" "$(count 1) right, 0 wrong" "ICRCs"
}
