# shellcheck shell=bash
# For the benchmarks whose load is a DPDK client of two memif or vhost ports.
source tests/bench/switches.sh

# ports_of SWITCH KIND sets `ports`.
ports_of() { ports=("$2:$scratch/$1"{0,1}.sock); }

# serve_rocelab KIND [OPTION...]
serve_rocelab() {
    ports_of rocelab "$1"
    write_scenario "${ports[@]}"
    start_rocelab "${@:2}"
}

# serve_testpmd KIND LENGTH
serve_testpmd() {
    local key=iface
    ports_of testpmd "$1"
    [[ $1 == vhost ]] || key=role=server,socket-abstract=no,socket
    start_testpmd "--vdev=net_${1}0,$key=${ports[0]#*:}" "--vdev=net_${1}1,$key=${ports[1]#*:}" -- \
        --mbuf-size=$(($2 > 2048 ? 4608 : 2176))
}

# start_client NAME TOOL ARGUMENT...: on `ports`. Its last line will be its figure.
start_client() {
    : >"$scratch/$1.client"
    taskset -c 0 "$build/tests/$2" "${@:3}" "${ports[@]}" >>"$scratch/$1.client" 2>&1 &
    client=$!
    await_line $client "$scratch/$1.client" sending
}

has_figure() { grep -q '^{' "$scratch/$1.client"; }

figure_of() { grep '^{' "$scratch/$1.client"; }

# take_turns KIND LENGTH TOOL [ROCELAB OPTION...]
# What a copy between two cores costs can change threefold from one second to the next, as a
# hypervisor moves them. So both switches are started, each with a client, and take turns of 50 ms.
take_turns() {
    local -A pair
    local who deadline=$((SECONDS + 20 * duration + 20))
    for who in rocelab testpmd; do
        if [[ $who == rocelab ]]; then serve_rocelab "$1" "${@:4}"; else serve_testpmd "$1" "$2"; fi
        start_client $who "$3" "$2" "$duration"
        kill -STOP "$client" "$switch"
        pair[$who]="$client $switch"
    done
    # shellcheck disable=SC2086 # two processes
    until has_figure rocelab && has_figure testpmd; do
        ((SECONDS < deadline)) || fail "a client did not finish: $(cat "$scratch"/*.client)"
        for who in rocelab testpmd; do
            if has_figure $who; then continue; fi
            kill -CONT ${pair[$who]} || has_figure $who || fail "$who or its client ended: $(<"$scratch/$who.client")"
            sleep 0.05
            kill -STOP ${pair[$who]} || true
        done
    done 2>/dev/null # testpmd can crash when its client leaves, by which time it has been measured
    end_jobs
    for who in rocelab testpmd; do note $who figure_of $who; done
}

# floods KIND TARGET [TITLE ROCELAB_OPTION...]
floods() {
    local length
    need_tools flood
    for length in 1082 4154; do
        measure "${3:-one way}, $length B" take_turns "$1" $length flood "${@:4}"
        rows_beside_testpmd "$2" .frames_per_second
    done
}
