#!/bin/bash
# A file is replaced by a whole one or not at all: on a full disk, and when a run is killed.
# shellcheck disable=SC2016 # for an inner shell to expand
source tests/resilience/sandbox.sh

disk=$scratch/disk
mkdir "$disk"
mount -t tmpfs -o size=2m none "$disk"
undo+=("umount --lazy $disk")
# fill [KIB TO LEAVE]
fill() { cat /dev/zero >>"$disk/filler" 2>/dev/null || truncate -s "-${1:-0}K" "$disk/filler"; }
contents() { (cd "$disk" && find . ! -name filler -type f -exec cksum {} + -o -type d -print | sort); }
# to FILE COMMAND...
to() { "${@:2}" >"$1"; }

scenario=$(star 3 10G '.switch.buffer.size = "300KB" | .nic.cc = "none" | .workload = [{kind: "incast", to: "h0", bytes: "150KB"}]')
capture=(--capture "$disk/links.pcapng" --capture-link 's0->h0')
recorder=(--set 'hosts.h0.attach=pcap:,'"$disk/out.pcap" --set 'workload=[{"kind": "raw", "from": "h1", "to": "h0", "frames": 50}]')
variants=(compare "$scenario" --vary "switch.pfc.enabled=true,false")

# spares STATUS NAME COMMAND...: it fails for that file, and all files are as they were.
spares() {
    exits "$1" "${@:3}"
    { grep -qF "$2" "$errors" && grep -q 'No space left' "$errors"; } || fail "${*:3} should have named $2"
    same "$(contents)" "$good" "the files after ${*:3}"
}

exits 0 "$ROCELAB" sim "$scenario" --report "$disk/page.html" "${capture[@]}" --series "$disk/series" --hpcc "$disk/hpcc"
exits 0 "$ROCELAB" sim "$scenario" "${recorder[@]}"
exits 0 "$ROCELAB" "${variants[@]}" "${capture[@]}"
good=$(contents)

case_ "on a full disk each output is an error, the result is still printed, and the old files stay"
fill 8
spares 1 page.html "$ROCELAB" sim "$scenario" --json --report "$disk/page.html"
holds '.status == "failed" and .totals.delivered_bytes == 300000'
warns write_failed
spares 1 new.html "$ROCELAB" sim "$scenario" --report "$disk/new.html"
spares 1 links.pcapng "$ROCELAB" sim "$scenario" "${capture[@]}"
spares 1 links.pcapng "$ROCELAB" run "$scenario" "${capture[@]}"
spares 1 out.pcap "$ROCELAB" sim "$scenario" "${recorder[@]}"
spares 1 series/ "$ROCELAB" sim "$scenario" --series "$disk/series"
spares 1 new/ "$ROCELAB" sim "$scenario" --series "$disk/new"
spares 2 page.html "$ROCELAB" "${variants[@]}" --report "$disk/page.html"
exits 1 "$ROCELAB" "${variants[@]}" --jobs 1 "${capture[@]}"
grep -q 'No space left' "$result" || fail "the comparison should have said why its runs failed"
same "$(contents)" "$good" "the files after it"
fill
spares 1 hpcc/fct.txt "$ROCELAB" sim "$scenario" --hpcc "$disk/hpcc"

case_ "so is standard output, and a fabric whose name cannot be printed does not stay"
: >"$disk/printed"
good=$(contents)
spares 2 "standard output" to "$disk/printed" "$ROCELAB" sim "$scenario" --json
spares 1 "standard output" to "$disk/printed" "$ROCELAB" sim "$scenario" --capture -
spares 2 "standard output" to "$disk/printed" "$ROCELAB" "${variants[@]}" --csv
spares 2 "standard output" to "$disk/printed" "$ROCELAB" train "$scenario" --set workload.0.bytes=3MB --set switch.buffer.size=8MB
spares 2 "standard output" to "$disk/printed" "$ROCELAB" run config/hosts.json --detach
refuses "no fabric" --detach ctl status

case_ "a journal keeps the runs that fitted, and the rest are made later"
rm "$disk/filler"
exits 0 "$ROCELAB" "${variants[@]}" --json --resume "$disk/runs"
fill
exits 2 "$ROCELAB" "${variants[@]}" --json --resume "$disk/runs" --seeds 20
grep -qF "cannot write $disk/runs (No space left" "$errors" || fail "the journal was not named"
rm "$disk/filler"
exits 0 "$ROCELAB" "${variants[@]}" --json --resume "$disk/runs" --seeds 20
grep -qE '([2-9]|[0-9]{2}) of 40 runs are taken' "$errors" || fail "the saved runs were lost"

case_ "a detached run says so if its result did not fit"
mkdir -m 700 "$disk/fabrics"
in_disk=(env ROCELAB_RUNTIME_DIR="$disk/fabrics" "$ROCELAB")
exits 0 "${in_disk[@]}" run config/hosts.json --set topology.hosts=200 --detach --name one --json
fill
kill "$(jq .pid "$result")"
until_true test -e "$disk/fabrics/one.result"
refuses one.result "free some space" "${in_disk[@]}" ctl wait
same "$(ls -A "$disk/fabrics")" "" "what is left"
rm "$disk/filler"

case_ "a run that is killed changes no file and leaves none, but a new capture is there as it grows"
good=$(contents)
start_switch "$ROCELAB" run "$scenario" --set 'workload.0.background=true' --report "$disk/page.html" "${capture[@]}" --series "$disk/series"
has_delivered() { ctl counters --json | jq -e '.totals.delivered_bytes == 300000' >/dev/null; }
until_true has_delivered
ctl capture "$scratch/growing.pcapng" >/dev/null
until_true test -s "$scratch/growing.pcapng"
same "$(contents)" "$good" "the files during the run"
kill_switch
same "$(contents)" "$good" "the files after it"

case_ "where a file cannot be nameless it has a hidden name, which the next run takes over"
# Without its descriptors in /proc, a process could not give a name to one that has none.
hidden=(unshare --mount bash -c 'mount -t tmpfs -o mode=0 none /proc/$$/fd && exec "$@"' -
    setpriv --bounding-set=-all --inh-caps=-all "$ROCELAB")
"${hidden[@]}" sim config/watch.json --report "$disk/page.html" &
switch=$!
has_draft() { [[ $(contents) == *.rocelab-* ]]; }
until_true has_draft
kill_switch
same "$(contents | grep -v '[.]rocelab-')" "$good" "the files after SIGKILL"
fill 8
spares 1 page.html "${hidden[@]}" sim "$scenario" --report "$disk/page.html"
rm "$disk/filler"
exits 0 "${hidden[@]}" sim config/incast.json --report "$disk/page.html"
grep -q config/incast.json "$disk/page.html" || fail "the page was not replaced"
! has_draft || fail "its draft was left"

case_ "links, rights and owners are kept, and pipes and descriptors are written"
cd "$scratch"
exits 0 "$ROCELAB" sim "$scenario" --capture plain
echo old | tee linked >named
ln named second
ln -s linked link
ln -s absent dangling
chown 65534:65534 linked
chmod 640 linked
mkfifo pipe
cat pipe >piped &
for file in link dangling named pipe /dev/fd/3; do exits 0 "$ROCELAB" sim "$scenario" --capture "$file" 3>described; done
wait $!
for file in linked absent second piped described; do cmp plain "$file"; done
same "$(stat -c '%F %a %u' link linked | xargs)" "symbolic link 777 0 regular file 640 65534" "the link and its file"
refuses --report "another name" "$ROCELAB" sim "$scenario" --capture fresh --report ./fresh

case_ "--capture - writes to standard output, if nothing else needs that"
"$ROCELAB" sim "$scenario" --capture - 2>"$errors" | cmp - plain
grep -q complete "$errors" || fail "the summary was lost"
refuses --capture "name a file" "$ROCELAB" sim "$scenario" --capture - --json
refuses --capture "name a file" "$ROCELAB" "${variants[@]}" --capture -
refuses --report "name a file" "$ROCELAB" sim "$scenario" --report -
[[ ! -e ./- && ! -e fresh ]] || fail "a file was left"
