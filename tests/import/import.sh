#!/bin/bash
# The command, and the incasts of HPCC's ns-3 as its own files.
# shellcheck disable=SC2016 # the dollars are jq's
source tests/system/common.sh

data=tests/data/hpcc

case_ "it prints a scenario with each --set, and its notes twice"
exits 0 "$ROCELAB" import hpcc - $data/dcqcn.txt --set nic.dcqcn.rpg_ai_rate=5 <$data/incast-8x1MB.txt
holds '.nic.dcqcn | .rpg_ai_rate == 5 and .rpg_hai_rate == "200M" and .dce_tcp_g == 1020'
holds '.description | contains("a star is assumed")'
grep -q '^rocelab: No topology was given' "$errors" || fail "the assumption is not on standard error"

case_ "a file that Windows saved gives the same scenario"
mkdir "$scratch/saved"
"$ROCELAB" import hpcc $data/star-8.txt 2>/dev/null >"$scratch/plain.json"
for encoding in UTF-8 UTF-16LE UTF-16BE; do
    sed '1s/^/\xef\xbb\xbf/; s/$/\r/' $data/star-8.txt | iconv -f UTF-8 -t $encoding >"$scratch/saved/star-8.txt"
    exits 0 "$ROCELAB" import hpcc "$scratch/saved/star-8.txt"
    cmp "$result" "$scratch/plain.json" || fail "$encoding gave another"
done

case_ "no note says what a --set has changed"
echo '{"PORT": {"a": {"admin_status": "up"}, "b": {"admin_status": "up"}}}' >"$scratch/ports.json"
while IFS='|' read -r format file change note; do
    exits 0 "$ROCELAB" import "$format" "$file" --set seed=2
    grep -qF "$note" "$errors" || fail "'$note' is missing"
    exits 0 "$ROCELAB" import "$format" "$file" --set "$change"
    ! grep -qF "$note" "$errors" "$result" || fail "'$note' is said in spite of $change"
    holds --arg path "${change%=*}" '.description | contains("--set: " + $path)'
done <<END
sonic|$scratch/ports.json|nic.dscp=3|DSCP 26
sonic|$scratch/ports.json|nic={"dscp":3}|DSCP 26
sonic|$scratch/ports.json|ports.s0->h0.pfc.priorities=[1]|is lossy
sonic|$scratch/ports.json|workload.0.bytes=1KB|MB to h0
hpcc|$data/incast-8x1MB.txt|topology.delay=2us|links of 1 us
hpcc|$data/incast-8x1MB.txt|nic.payload=2000|1000 B
END

case_ "it prints nothing that would not run"
refuses 'no format "ns3"' 'sonic, hpcc, htsim, aicb' "$ROCELAB" import ns3 $data/pfc.txt
refuses 'after "hpcc"' --help "$ROCELAB" import hpcc
refuses absent.txt 'name the other' "$ROCELAB" import hpcc "$scratch/absent.txt"
refuses 'imported scenario: nic.cc' --set "$ROCELAB" import hpcc $data/pfc.txt --set nic.cc=fast

case_ "a file's words do not steer the terminal"
printf '{"PORT_QOS_MAP": {"a": {}, "b": {}}, "\\u001b[2J": {}}' >"$scratch/odd.json"
exits 0 "$ROCELAB" import sonic "$scratch/odd.json"
grep -qF '[2J' "$errors" || fail "the table was not named"
! grep -q $'\e' "$errors" "$result" || fail "an escape came through"

case_ "of an item for each flow, the summary shows four and sums up the rest"
"$ROCELAB" import hpcc $data/{pfc,star-8,incast-8x1MB}.txt 2>/dev/null >"$scratch/eight.json"
exits 0 "$ROCELAB" sim "$scratch/eight.json" --set workload.6.start=1s --set stop=1ms
same "$(grep -c '^workload\.' "$result")" 4 "items shown"
grep -A 1 '^and 4 more, which' "$result" | grep -qE 'their flows complete +3 of 4$' ||
    fail "the late flow is not accounted for"

# That simulator's last completions, in us: see doc/validation.md.
while read -r incast pfc dcqcn hpcc; do
    [[ -z ${SANITIZED:-} || $incast == 8x1MB ]] || continue
    for theirs in "pfc $pfc" "dcqcn $dcqcn" "hpcc $hpcc"; do
        case_ "$incast ends within 10 % of $theirs us"
        "$ROCELAB" import hpcc $data/{"${theirs% *}","star-${incast%x*}","incast-$incast"}.txt 2>/dev/null |
            exits 0 "$ROCELAB" sim - --json
        holds --argjson theirs "${theirs#* }" \
            '.status == "complete" and (([.flows[].fct_ns] | max) / 1000 / $theirs - 1 | fabs) < 0.1'
    done
done <<END
8x1MB 668 1111 749
8x10MB 6644 8555 7370
32x10MB 26564 28479 29568
END
