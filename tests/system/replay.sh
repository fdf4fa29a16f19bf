# shellcheck shell=bash
# Replays captures from h1 to h0, and has tshark judge what comes out.
source tests/system/common.sh

in=$scratch/in.pcap
out=$scratch/out.pcap

replay() {
    local verb=$1
    shift
    exits 0 "$ROCELAB" "$verb" "$(star 2 100G ".hosts = {h0: {attach: \"pcap:,$out\"}, h1: {attach: \"pcap:$in,\"}}")" --json "$@"
}

# With every timestamp the same, so that the frames come in one burst.
gather() {
    mergecap -a -F pcap -w "$scratch/joined.pcap" "$@"
    editcap -F pcap -S -0 "$scratch/joined.pcap" "$in"
    frames_of "$in" >"$scratch/sent"
}

crosses_unchanged() {
    local verb
    for verb in sim run; do
        # A slow sender, so that no queue forms in which one priority could pass another.
        replay "$verb" --set hosts.h1.rate=100M
        frames_of "$out" | cmp - "$scratch/sent" || fail "frames changed under $verb"
    done
}

# Blanks the ECN bits and the IPv4 checksum, all that marking may change. Since the ICRC covers
# neither, one that is unchanged is still valid.
without_marks() {
    sed -E 's/^(.{24}(8100....)?08004..)(.)(.{16})..../\1_\4____/; s/^(.{24}(8100....)?86dd6.)./\1_/'
}

crosses_marked() {
    local capable='ip.dsfield.ecn in {1, 2} || ipv6.tclass.ecn in {1, 2}' before after
    # One class, so that the order holds; and a slow port, so that all but two frames find a queue.
    replay sim --set hosts.h0.rate=1M --set switch.ecn.kmin=0 --set switch.ecn.kmax=0 --set switch.ecn.non_ect=pass \
        --set switch.pfc.enabled=false --set switch.classes.trust=pcp --set 'switch.classes.pcp=[0,0,0,0,0,0,0,0]' \
        --set "switch.classes.dscp=$(jq -cn '[range(64) | 0]')"
    cmp <(frames_of "$out" | without_marks) <(without_marks <"$scratch/sent") || fail "marking changed too much"
    before=$(decode "$in" -Y "$capable" | wc -l)
    after=$(decode "$out" -Y "$capable" | wc -l)
    ((before > 2 && after <= 2)) || fail "of $before frames that could be marked, $after were not"
    holds ".totals.ecn_marks == $before - $after"
    same "$(decode "$out" -o ip.check_checksum:TRUE -Y 'ip.checksum.status != 1' | wc -l)" 0 "bad IPv4 checksums"
}
