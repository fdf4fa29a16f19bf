#!/bin/bash
# What is over a limit of doc/limits.md is refused in little memory, and too little memory is an error.
source tests/system/common.sh

# within MEBIBYTES COMMAND...
within() {
    local bytes=$(($1 << 20))
    shift
    if [[ ${SANITIZED:-} ]]; then "$@"; else prlimit "--as=$bytes" "$@"; fi
}

# too_much PLACE LIMIT [OPTIONS...]: of a star of 1,001 hosts.
too_much() { refuses "$1" "$2" within 400 "$ROCELAB" check "$scratch/star.json" "${@:3}"; }
workload() { too_much workload.0 "$1" --set "workload.0=$2"; }
star 1001 100G >/dev/null

case_ "a topology"
too_much hosts 65536 --set 'topology={"kind": "rail", "servers": 65536, "rails": 1024}'
too_much switches 8192 --set 'topology={"kind": "leaf-spine", "leaves": 8192, "spines": 1, "hosts_per_leaf": 1}'
too_much links 1000000 --set 'topology={"kind": "leaf-spine", "leaves": 4096, "spines": 4096, "hosts_per_leaf": 1}'
too_much ports 32768 --set topology.hosts=32769

case_ "flows, however they arise"
workload 1000000 '{"kind": "incast", "to": "h0", "bytes": 1, "count": 1000000}'
workload 1000000 '{"kind": "permutation", "bytes": 1, "count": 8, "queue_pairs": 128}'
workload 1000000 '{"kind": "poisson", "load": 1, "end": "1000s", "sizes": [[100, 1]], "queue_pairs": 8}'
workload 1000000 '{"kind": "collective", "op": "all-to-all", "bytes": "1GB"}'
workload 1000000 '{"kind": "training", "compute": "1s", "ep": {"size": 1001, "bytes": "1MB"}}'
workload "too many parts" '{"kind": "training", "compute": "1s", "layers": 100000, "microbatches": 100000}'
for algorithm in tree halving-doubling; do
    too_much "connections or more" 1000000 --set topology.hosts=7800 \
        --set "workload.0={\"kind\": \"collective\", \"bytes\": \"1GB\", \"algorithm\": \"$algorithm\", \"channels\": 128}"
done
jq '.workload = [range(4200) | {kind: "raw", to: "h0"}]' "$scratch/star.json" >"$scratch/raw.json"
refuses "raw flows" 4194304 within 400 "$ROCELAB" check "$scratch/raw.json"

case_ "faults"
too_much faults 2000000 --set "faults=$(jq -nc '[range(2000) | {switch: "s0", down: true}]')"

case_ "files"
refuses /dev/zero "64 MiB" within 400 "$ROCELAB" check /dev/zero
too_much preset "64 MiB" --set preset=/dev/zero
workload "64 MiB" '{"kind": "poisson", "load": 1, "flows": 1, "sizes": "/dev/zero"}'
head -c 2049 /dev/zero | tr '\0' '[' >"$scratch/deep.json"
refuses deep.json:1: "2048 deep" within 400 "$ROCELAB" check "$scratch/deep.json"
head -c 12000001 /dev/zero | tr '\0' , >"$scratch/wide.json"
refuses wide.json 12000000 within 400 "$ROCELAB" check "$scratch/wide.json"
too_much --set "1000 characters" --set "$(printf 'a.%.0s' {1..60000})a=1"
echo "{\"preset\": \"$scratch/circle.json\"}" >"$scratch/circle.json"
too_much preset "4 deep" --set "preset=$scratch/circle.json"
too_much preset "the most is 100" --set "preset=$(jq -nc '[range(101) | "sonic"]')"

case_ "variants"
compare() { within 400 "$ROCELAB" compare "$scratch/star.json" "$@"; }
refuses --vary "1000 variants" compare --vary "seed=$(seq -s, 40)" --vary "dilation=$(seq -s, 40)"
refuses --seeds "100000 runs" compare --vary "seed=$(seq -s, 11)" --seeds 10000
refuses seed=3,4 "varied already" compare --vary seed=1,2 --vary seed=3,4
refuses --vary "not 1,000" compare --vary switch.ecn.kmin=1,000

if [[ ${SANITIZED:-} ]]; then
    echo "skipped the cases that run out of memory: ASan cannot start under a cap"
    exit
fi

case_ "a scenario within the limits that does not fit"
refuses star.json "out of memory" within 400 "$ROCELAB" sim "$scratch/star.json" \
    --set 'workload.0={"kind": "incast", "to": "h0", "bytes": 1, "count": 1000}'

case_ "JSON that does not fit"
jq -nc '[range(1000000) | {}]' >"$scratch/objects.json"
refuses "out of memory" "allow it more" within 200 "$ROCELAB" check "$scratch/objects.json"

case_ "whichever allocation fails, the result is whole or the run says so"
small=(sim "$(star 3 10G '.workload = [{kind: "incast", to: "h0", bytes: "100KB"}]')" --json)
"$ROCELAB" "${small[@]}" >"$scratch/whole"
warned=0
for nth in {1..200}; do
    if LD_PRELOAD=$build/tests/libfailing_calloc.so FAILING_CALLOC=$nth "$ROCELAB" "${small[@]}" >"$result" 2>"$errors"; then
        cmp "$result" "$scratch/whole"
    else
        grep -q memory "$result" "$errors" || fail "allocation $nth failed, and memory was not named"
        if grep -q no_memory "$result"; then ((++warned)); fi
    fi
done
((warned)) || fail "no allocation failed once the run had begun"
