#!/bin/bash
# Stock programs on our NIC (h1) against the same programs on the kernel's RoCE, in a guest (h0).
source tests/stock/hosts.sh

guests=testbed/guests
undo+=("$guests down")
$guests up 1
declare -A address=([guest]=192.0.2.1 [nic]=192.0.2.9) other=([guest]=nic [nic]=guest)

# start_fabric [PSN...]: loses these packets once, on their way to our NIC.
start_fabric() {
    local IFS=,
    start_switch $guests exec "$ROCELAB" run "$(star 2 1G ".nic.mtu = 1024 |
        .hosts = {h0: {attach: \"tap:h0\"}, h1: {address: \"${address[nic]}/24\"}} |
        .faults = [[$*] | select(length > 0) | {link: \"s0->h1\", psn: ., round: 1, loss: 1}]")" "${normal_priority[@]}"
    # rdma_cm allows ARP only 2 s, which a busy machine can exceed.
    until_true $guests run h0 "ping -c 1 -W 1 ${address[nic]} >/dev/null"
}

# at END LINE
at() {
    if [[ $1 == guest ]]; then $guests run h0 "timeout 200 $2"; else on h1 sh -c "$2" 2>&1; fi
}

# await_listener END PORT
await_listener() {
    if [[ $1 == guest ]]; then
        until_true $guests run h0 "netstat -ltn | grep -q :$2 || rdma resource show cm_id | grep -q 'LISTEN.*:$2'"
    else
        timeout 200 "$ROCELAB" exec h1 --wait-for "h1:$2" -- true
    fi
}

# Prints the payload that has reached the guest and our NIC so far.
delivered() {
    "$ROCELAB" ctl result --json |
        jq -r '(.nics[0].delivered_bytes // 0) as $ours | "\(.totals.delivered_bytes - $ours) \($ours)"'
}

# talk SERVER_END PORT SERVER CLIENT: the server's address is put after CLIENT. Sets `got` for
# each end, and `failures` to the ends whose exit status was not 0.
declare -A got
talk() {
    local end=$1 server before after
    read -ra before < <(delivered)
    failures=
    at "$end" "$3" >"$scratch/server" &
    server=$!
    await_listener "$end" "$2"
    at "${other[$end]}" "$4 ${address[$end]}" >"$scratch/client" || failures+=" ${other[$end]}"
    wait $server || failures+=" $end"
    read -ra after < <(delivered)
    got=([guest]=$((after[0] - before[0])) [nic]=$((after[1] - before[1])))
}

succeeded() { [[ -z $failures ]] || fail "it failed at$failures: $(tail -n 40 "$scratch/server" "$scratch/client")"; }

# received END BYTES [EXTRA]: EXTRA allows for what the ends say to each other besides.
received() {
    ((got[$1] >= $2 && got[$1] <= $2 + ${3:-0})) ||
        fail "${got[$1]} B reached the $1, not $2 B and at most ${3:-0} B more"
}

# perftest SERVER_END PROGRAM_AND_OPTIONS: the timeout is 4.3 s, so that a slow guest causes none.
perftest() {
    local line="$2 -F -x 1 -u 20"
    talk "$1" 18515 "$line" "$line"
    succeeded
}

start_fabric
for server in guest nic; do
    client=${other[$server]}

    case_ "rping -V, served by the $server"
    talk $server 7174 "rping -s -V -C 10 -S 32768" "rping -c -V -v -C 10 -S 32768 -a"
    # It prints a ping only after comparing it. In a guest, its exit status depends on a race.
    same "$(grep -c 'ping data' "$scratch/client")" 10 "verified pings"
    failures=${failures/ guest/}
    succeeded
    received guest $((10 * 32768)) 2000
    received nic $((10 * 32768)) 2000

    case_ "ib_write_bw, served by the $server"
    perftest $server "ib_write_bw -n 20"
    received $server $((20 * 65536))
    received "$client" 0

    case_ "ib_read_bw, served by the $server"
    # Each end asks for as many READs at once as its peer would take: 128 of rxe, but we allow 16.
    perftest $server "ib_read_bw -n 20 --outs 16"
    received "$client" $((20 * 65536))
    received $server 0

    case_ "udaddy, which looks up a datagram queue pair, served by the $server"
    talk $server 7174 "udaddy -C 10 -S 1000" "udaddy -C 10 -S 1000 -s"
    succeeded
    received guest 10000 999
    received nic 10000 999
done
stop_switch
holds '.totals | [.drops, .naks] == [0, 0]'

case_ "each WRITE packet that is lost on its way to our NIC draws a NAK, and no timeout"
# Neither begins a message: the guest does not count a NAK for the first packet that it awaits.
start_fabric 100 700
perftest nic "ib_write_bw -n 20"
stop_switch
received nic $((20 * 65536))
holds '.totals | [.drops, .naks, .timeouts] == [2, 2, 0] and .retransmitted_bytes > 0'
same "$($guests counter h0 rcvd_seq_err)" 2 "NAKs that the guest received"
