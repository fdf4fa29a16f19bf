# shellcheck shell=bash
# Starts and stops rocelab and testpmd, on core 1. Their loads take core 0.
source tests/bench/common.sh
need_cores 2
need_programs dpdk-testpmd

export LAB_NAME=rocelab-bench-$$
testpmd=(dpdk-testpmd --lcores "0@0,1@1" --no-huge -m 512 --no-pci --no-shconf --no-telemetry
    "--file-prefix=$LAB_NAME")
testpmd_options=(--total-num-mbufs=8192 --no-mlockall --no-flush-rx --disable-link-check)
within=() # a command that runs the switch in a namespace
switch=

end_jobs() {
    local started
    mapfile -t started < <(jobs -p)
    if ((${#started[@]})); then
        { kill -KILL "${started[@]}" || true; wait "${started[@]}" || true; } 2>/dev/null
    fi
    rm -rf "$scratch"/*.sock "/var/run/dpdk/$LAB_NAME"
}
undo+=(end_jobs)

# write_scenario ATTACHMENT...: a star of such hosts. Every default stands: shared buffer, PFC on
# priority 3, which the frames use, and ECN. The links are fast enough never to be the limit.
write_scenario() {
    jq -n 'def hex: "0123456789abcdef"[.:. + 1];
        {topology: {kind: "star", hosts: ($ARGS.positional | length), rate: "800G", delay: "1us"},
         hosts: $ARGS.positional | with_entries((.key + 1) as $n |
            {key: "h\(.key)", value: {attach: .value, mac: "02:00:00:00:00:\($n / 16 | floor | hex)\($n % 16 | hex)"}}),
         live: {polling: "busy", eal: "-l 1"}}' --args "$@" >"$scratch/scenario.json"
}

# run_rocelab SECONDS [OPTION...]: prints the result.
run_rocelab() {
    "$rocelab" run "$scratch/scenario.json" --set "stop=${1}s" "${@:2}" --json 2>"$scratch/log" ||
        fail "$(<"$scratch/log")"
}

# await_line PROCESS FILE TEXT
await_line() {
    until grep -q "$3" "$2"; do
        kill -0 "$1" 2>/dev/null || fail "$(<"$2")"
        sleep 0.02
    done
}

# start_switch READY COMMAND...: waits for the line that says it forwards.
start_switch() {
    : >"$scratch/log"
    "${within[@]}" "${@:2}" >>"$scratch/log" 2>&1 &
    switch=$!
    await_line "$switch" "$scratch/log" "$1"
}

# shellcheck disable=SC2120 # its options are optional
start_rocelab() { start_switch forwarding "$rocelab" run "$scratch/scenario.json" "$@"; }

start_testpmd() {
    start_switch "packet forwarding" stdbuf -oL "${testpmd[@]}" "$@" "${testpmd_options[@]}" --stats-period 3600
}

stop_switch() {
    kill -TERM "$switch"
    wait "$switch" || true
}

# macswap LENGTH: frames a second between two net_null ports, both ways together.
macswap() {
    { echo start && sleep 1 && echo "show port stats all" && sleep "$duration" &&
        printf 'show port stats all\nquit\n'; } |
        "${testpmd[@]}" "--vdev=net_null0,size=$1" "--vdev=net_null1,size=$1" -- -i \
            --forward-mode=macswap "${testpmd_options[@]}" 2>&1 |
        awk '/Tx-pps/ {before = last; last = $2} END {if (last) print before + last}'
}

# rows_beside_testpmd [TARGET [FIELD]]: of figures that are frames a second.
rows_beside_testpmd() {
    row "testpmd, Mpps" ".testpmd${2:-} / 1e6"
    row "rocelab, Mpps" ".rocelab${2:-} / 1e6"
    row "rocelab / testpmd" ".rocelab${2:-} / .testpmd${2:-}" "${1:-}"
}
