#!/bin/bash
# --report as a user meets it, with Chromium as the judge of the page and of the charts it saves.
source tests/system/common.sh

page=$scratch/page.html

shows() {
    local text
    for text; do grep -qF -- "$text" "$page" || fail "the page lacks '$text'"; done
}

# browse FILE OPTIONS...: only files are opened, and no name resolves.
browse() {
    HOME=$scratch chromium --headless --no-sandbox --disable-gpu --no-first-run \
        --disable-background-networking --disable-component-update \
        --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir="$scratch/profile" \
        --enable-logging=stderr "${@:2}" "file://$1" 2>"$errors"
}

incast=$(star 5 100G '.switch.buffer.size = "1MB" | .nic = {cc: "none", timeout: "1ms"} |
    .workload = [{kind: "incast", to: "h0", bytes: "1MB"}]')

case_ "a report changes neither the result nor the series"
exits 0 "$ROCELAB" sim "$incast" --json --series "$scratch/plain"
cp "$result" "$scratch/plain.json"
exits 0 "$ROCELAB" sim "$incast" --json --series "$scratch/beside" --report "$page"
cmp "$result" "$scratch/plain.json"
diff -r "$scratch/plain" "$scratch/beside"
shows "The run completed in" "Queue of s0-&#62;h0" "against XOFF" "Paused ports" "Each sender" \
    "4 flows: median" "Nothing was dropped."

case_ "a bad path is refused before the run, and no file is lost or left behind"
cp "$page" "$scratch/before.html"
cp "$incast" "$scratch/before.json"
refuses "--report" "a folder you can write to" "$ROCELAB" sim "$incast" --report "$scratch/no/x.html"
refuses "--report" "a folder you can write to" "$ROCELAB" sim "$incast" --report "$scratch"
refuses "--report" "another name" "$ROCELAB" sim "$incast" --report "$incast"
refuses "--report" "another name" "$ROCELAB" sim "$incast" --report "$page" --capture "$page"
refuses "nic.cc" "dcqcn" "$ROCELAB" sim "$incast" --set nic.cc=nothing --report "$page"
refuses "nic.cc" "dcqcn" "$ROCELAB" sim "$incast" --set nic.cc=nothing --report "$scratch/new.html"
cmp "$page" "$scratch/before.html"
cmp "$incast" "$scratch/before.json"
[[ ! -e $scratch/new.html ]] || fail "an empty page was left behind"
exits 1 "$ROCELAB" sim "$incast" --json --report /dev/full
warns write_failed

case_ "a run that deadlocks has its page"
exits 1 "$ROCELAB" sim config/deadlock.json --report "$page"
shows "The fabric deadlocked" "It never cleared." "in a deadlock"
same "$(grep -c '</html>' "$page")$(tail -n 1 "$page")" "1</html>" "the end of the page"

case_ "a burst between two samples is on the page, with the watermarks and telemetry"
exits 0 "$ROCELAB" sim config/microburst.json --set nic.telemetry_every=4 --report "$page"
shows "The average hides a burst." "Bursts over 64 KB" "and 5 more" "Why PFC never fired" \
    "Its XOFF" "→ s0 → h0"

case_ "the page of a detached live run is there when it has been stopped"
rm "$page"
stop_fabric() { "$ROCELAB" ctl stop --name report >/dev/null 2>&1 || true; }
undo+=(stop_fabric)
echo '{"topology": {"kind": "star", "hosts": 2, "rate": "1G"},
       "workload": [{"kind": "raw", "from": "h0", "to": "h1", "rate": "1M"}]}' >"$scratch/live.json"
exits 0 "$ROCELAB" run "$scratch/live.json" --detach --name report --report "$page"
exits 0 "$ROCELAB" ctl stop --name report --json
holds 'has("recording") | not'
shows "run live" "At dilation 1 it was at worst" "</html>"

case_ "a thousand hosts make a small page that says what it leaves out"
echo '{"topology": {"kind": "fat-tree", "k": 16, "rate": "100G"},
       "workload": [{"kind": "permutation", "shift": 500, "bytes": "8KB"}]}' >"$scratch/large.json"
exits 0 "$ROCELAB" sim "$scratch/large.json" --report "$page"
shows "1,024 hosts and 320 switches, in groups" "Among 1,024 senders" "at most two are drawn"
(($(stat -c %s "$page") < 1000000)) || fail "the page is over 1 MB"

case_ "a comparison has the charts of every kind of work"
name='</title><img src>"&'
jq --arg name "$name"$'\x01' '.description = $name | .workload += [
    {kind: "training", steps: 2, compute: "100us", dp: {bytes: "100KB"}},
    {kind: "collective", op: "all-reduce", bytes: "1KiB", max_bytes: "4KiB"},
    {kind: "kv-cache", from: "h1", to: "h2", bytes: "100KB", requests: 2, limit: "1s"}] |
    .workload |= [to_entries[] | .value + {name: "\($name)\(.key)"}]' "$incast" >"$scratch/all.json"
exits 0 "$ROCELAB" compare "$scratch/all.json" --json --report "$page" \
    --variant "$name:switch.pfc.enabled=true" --variant off:switch.pfc.enabled=false
holds '[.. | objects | has("recording")] | any | not'
shows "The mean step" "Each step in turn" "Bus bandwidth of all-reduce by size" \
    "Latency of requests" "drop limit" "No port was paused." "tail: a lossy egress queue"

case_ "each chart's link holds the very picture that the page shows"
count=0
while read -r encoded; do
    base64 -d <<<"$encoded"
    count=$((count + 1))
done < <(sed -n 's/.*href="data:image\/svg+xml;base64,\([^"]*\)".*/\1/p' "$page") >"$scratch/saved"
sed -n '/^<svg/,/<\/svg>/p' "$page" | cmp - "$scratch/saved"

command -v chromium >/dev/null || skip "the rest needs chromium"
[[ ! ${SANITIZED:-} ]] || exit 0 # a browser has nothing to add to the first pass

case_ "in a browser, names are text, and nothing else is asked for"
browse "$page" --dump-dom >"$scratch/dom"
# Its policy forbids every request, and the console would tell of an attempt.
! grep CONSOLE "$errors" || fail "the browser complained"
grep -qF "<h3>&lt;/title&gt;&lt;img src&gt;\"&amp;</h3>" "$scratch/dom" || fail "the name is lost"
same "$(grep -o '<svg ' "$scratch/dom" | wc -l)" "$count" "charts in the browser"
same "$(sed 's/="[^"]*"//g' "$scratch/dom" | grep -cE '<(img|script|link)')" 0 "foreign elements"

case_ "and the saved charts are well-formed SVG"
{ echo '<svg xmlns="http://www.w3.org/2000/svg">' && cat "$scratch/saved" && echo '</svg>'; } \
    >"$scratch/all.svg"
browse "$scratch/all.svg" --dump-dom >"$scratch/dom"
same "$(grep -cE 'parsererror|<img' "$scratch/dom")" 0 "faults in the saved charts"
same "$(grep -o 'role="img"' "$scratch/dom" | wc -l)" "$count" "saved charts in the browser"
! grep CONSOLE "$errors" || fail "the browser complained"
