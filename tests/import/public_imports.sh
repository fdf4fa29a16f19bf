#!/bin/bash
# Other tools' own samples import and run, alone and with their companions.
source tests/system/common.sh

folder=../shared/data/public
[[ -d $folder ]] || skip "other people's files are not in the repository ($folder)"
scenario=$scratch/scenario.json

runs() {
    case_ "$*"
    exits 0 "$ROCELAB" import "$@"
    cp "$result" "$scenario"
    exits 0 "$ROCELAB" sim "$scenario" --json
    holds '.status == "complete" and .totals.delivered_bytes > 0'
}

is_lossy_by_default() {
    warns workload_is_lossy
    holds '.totals.drops > 0'
    exits 0 "$ROCELAB" sim "$scenario" --json --set nic.dscp=3
    holds '.status == "complete" and .totals.drops == 0 and all(.warnings[]; .code != "workload_is_lossy")'
}

for format in sonic hpcc htsim aicb; do
    for file in "$folder/$format"/*; do
        runs $format "$file"
        [[ $format != sonic ]] || is_lossy_by_default
    done
done
for platform in arista mellanox; do
    runs sonic "$folder"/sonic/*$platform*
    is_lossy_by_default
done
runs htsim "$folder"/htsim/{leaf_spine_tiny.topo,incast.cm}
runs hpcc "$folder"/hpcc/{config,fat}.txt
runs hpcc "$folder"/hpcc/{config,flow,topology}.txt
holds '[.flows[] | [.from, .to, .bytes]] == [["h2", "h1", 2e8], ["h3", "h1", 2e8]]'

case_ "old references mean the same as new ones"
for name in config_db-dell-s6000{,-oldrefs}; do
    "$ROCELAB" import sonic "$folder/sonic/$name.json" 2>/dev/null | jq 'del(.description)' >"$scratch/$name"
done
cmp "$scratch"/config_db-dell-s6000{,-oldrefs} || fail "they differ"
