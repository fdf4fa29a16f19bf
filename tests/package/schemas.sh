#!/bin/bash
# The JSON Schemas, as python3-jsonschema reads them.
# shellcheck disable=SC2016 # for jq and the inner shell to expand
source tests/system/common.sh
/usr/bin/python3 -c 'import jsonschema' 2>/dev/null || skip "it needs python3-jsonschema; run testbed/install-packages tests"

# validate SCHEMA FILE...
validate() {
    local files=("${@:2}")
    /usr/bin/python3 -m jsonschema --error-format $'{file_name}: {error.json_path}: {error.message:.200}\n' \
        "${files[@]/#/--instance=}" "$1"
}

# catches SCHEMA FILE FILTER...: each filter spoils the file.
catches() {
    local filter spoilt=()
    for filter in "${@:3}"; do
        spoilt+=("$scratch/spoilt-${#spoilt[@]}")
        jq "$filter" "$2" >"${spoilt[-1]}"
    done
    exits 1 validate "$1" "${spoilt[@]}"
    same "$(cut -d: -f1 "$errors" | uniq | xargs)" "${spoilt[*]}" "what $1 refuses"
}

case_ "every shipped scenario is valid, and a spoilt one is not"
mapfile -t scenarios < <(find config -name '*.json' ! -path 'config/schema/*' ! -path 'config/presets/*')
exits 0 validate config/schema/scenario.json "${scenarios[@]}"
catches config/schema/scenario.json config/incast.json 'del(.topology)' '.switch.pcf = {}' '.nic.cc = "reno"'

case_ "real results are valid"
mkdir "$scratch/real"
keep() { "$ROCELAB" "$2" --json "${@:3}" >"$scratch/real/$1" 2>"$errors" || [[ $? == 1 ]] || fail "rocelab ${*:2} gave no result"; }
keep deadlock sim config/deadlock.json --set stop=2ms
keep mixture sim - <<'END'
{"topology": {"kind": "leaf-spine", "leaves": 2, "spines": 2, "hosts_per_leaf": 2}, "stop": "1ms",
 "switch": {"pfc": {"watchdog": {"enabled": true, "detection": "100us"}}},
 "nic": {"telemetry_every": 8}, "controller": {"period": "200us"}, "expect": {"totals.drops": 0, "nothing": 1},
 "hosts": {"h3": {"attach": "pcap:tests/data/soft-roce/tos106.pcap,"}},
 "faults": [{"link": "h1->leaf0", "loss": 0.01}, {"link": "leaf0<->spine0", "down": true, "start": "300us"},
            {"link": "h2->leaf1", "pause_storm": true, "start": "600us"}],
 "workload": [{"kind": "incast", "to": "h0", "from": ["h1", "h2"], "bytes": "1MB", "deadline": "1ms"},
              {"kind": "raw", "from": "h0", "to": "h2", "rate": "1G"},
              {"kind": "collective", "op": "all-reduce", "bytes": "60KB", "ranks": ["h0", "h1", "h2"]}]}
END
for name in poisson barrier kv-cache aggregation; do
    keep $name sim config/$name.json --set stop=50us
done
if unshare --net true 2>/dev/null; then
    keep live run config/hosts.json --set live.programs=normal --set "hosts.h1.attach=memif:$scratch/memif" \
        --set 'workload=[{"kind": "command", "host": "h0", "run": "true"}, {"kind": "flow", "from": "h0", "to": "h2", "bytes": "1MB"}]' \
        -- sh -c '"$ROCELAB" ctl set switch.pfc.enabled=false && "$ROCELAB" ctl result --json >"$0"' "$scratch/real/running"
    same "$(jq -r .status "$scratch/real/running")" running "the status so far"
else
    echo "skipped: live results; they need root"
fi
exits 0 validate config/schema/result.json "$scratch"/real/*

case_ "the schema names all their fields, and a spoilt result is not valid"
same "$(jq -nc --slurpfile schema config/schema/result.json '[inputs | keys[]] - ($schema[0].properties | keys) | unique' \
    "$scratch"/real/*)" '[]' "fields to add to config/schema/result.json"
catches config/schema/result.json "$scratch/real/mixture" 'del(.totals.drops)' '.status = "fine"' '.flows[0].fct_ns = "1ms"' \
    '.ports[0].tx_bytes = -1' '.nics[0].naks_sent = null' 'del(.collectives[0].busbw_GBps)' '.workload[0].fct_ns.p99 = "long"'
