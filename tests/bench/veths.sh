# shellcheck shell=bash
# For the benchmarks of kernel ports: hosts h0 and h1 in namespaces, and the switch in a third.
source tests/bench/switches.sh
((EUID == 0)) || skip "it needs root, to make network namespaces"
need_programs ip ethtool
need_tools blast

lab=testbed/veth-lab
within=("$lab" exec)
undo+=("$lab down")

# on_host NUMBER COMMAND...
on_host() { $lab run "h$1" "${@:2}"; }
interface_of() { echo eth0; }

counter_of() { on_host "$1" cat "/sys/class/net/$(interface_of "$1")/statistics/$2"; }

arrived_at_h0() { counter_of 0 rx_packets; }

nanoseconds_used() { cat "/proc/$switch"/task/*/schedstat | awk '{sum += $1} END {printf "%.0f", sum}'; }

# flood LENGTH: from h1 to h0. Prints how many frames it offered, those that found no room too.
flood() {
    local refused sent
    refused=$(counter_of 1 tx_dropped)
    sent=$(on_host 1 taskset -c 0 "$build/tests/blast" "$(interface_of 1)" 1 0 "$1" 0 "$duration")
    echo $((sent + $(counter_of 1 tx_dropped) - refused))
}

# forwarded FRAMES NANOSECONDS OFFERED
forwarded() { jq -n "{rate: ($1 * 1e9 / $2), share: ($1 / $3)}"; }

# One core cannot be relied on to offer more than a switch forwards. So the switch shares its core
# with a spinner, which keeps it saturated, and is judged by its processor time per frame.
load_beside_spinner() {
    local frames used offered
    taskset -c 1 timeout $((duration + 5)) sh -c 'while :; do :; done' &
    frames=$(arrived_at_h0) used=$(nanoseconds_used)
    offered=$(flood "$1")
    used=$(($(nanoseconds_used) - used)) frames=$(($(arrived_at_h0) - frames))
    kill $!
    wait $! || true
    stop_switch
    forwarded $frames $used "$offered"
}

# measure_both TITLE NAME LENGTH: the functions NAME_testpmd and NAME_rocelab print a rate.
measure_both() {
    measure "$1, $3 B, per second of the switch's processor time" both "$2" "$3"
    rows_beside_testpmd "at least 1, or near" .rate
    over_rounds 'map(.testpmd, .rocelab | select(.share >= 0.98)) | select(length > 0) |
        "  the load was the limit in \(length) runs"'
}

both() {
    note testpmd "$1_testpmd" "$2"
    note rocelab "$1_rocelab" "$2"
}
