#!/bin/bash
# What `meson install` leaves, used with the source and build folders out of sight.
# shellcheck disable=SC2016 # for the inner shells to expand
source tests/system/common.sh
for program in man zsh script; do
    command -v $program >/dev/null || skip "it needs $program; run testbed/install-packages tests"
done

stage="$scratch/staged"
options=$(meson introspect --buildoptions "$build")
folder() { jq -r --arg name "$1" 'map({(.name): .value}) | add | if .[$name][:1] == "/" then .[$name] else .prefix + "/" + .[$name] end' <<<"$options"; }
data=$stage$(folder datadir)
installed=$stage$(folder bindir)/rocelab

# `ninja uninstall` reads this log, which must go on describing the user's own installation.
log=$build/meson-logs/install-log.txt
restore_log() { mv "$scratch/log" "$log" 2>/dev/null || rm -f "$log"; }
[[ ! -f $log ]] || cp -p "$log" "$scratch/log"
undo+=(restore_log)
exits 0 meson install -C "$build" --no-rebuild --destdir "$stage"

case_ "nothing leads back to the source or the build"
same "$(grep -rlIP "(?<![\w.])(\Q$PWD\E|\Q$build\E)/" "$stage" || true)" "" "files that name them"
same "$(find "$stage" -type l \( -lname '/*' -o -xtype l \))" "" "links that leave it"
same "$(readelf -d "$installed" "$stage$(folder libdir)"/rocelab/*.so | grep -E 'R(UN)?PATH' || true)" "" "library paths"
same "$(grep -oE -- '-m(arch|cpu|tune)=native' "$build/compile_commands.json" | uniq)" "" "flags for this processor alone"

case_ "the examples have the files that they name, and a message says where those are"
mapfile -t named < <(grep -rhoE '\b(config|doc|testbed|tests/data)/[a-z0-9_/.-]*[a-z]' "$data/rocelab/config" \
    --exclude-dir=presets | sort -u)
(cd "$data/rocelab" && exits 0 ls -d "${named[@]}")
refuses config/flow-sizes.txt "are in $data/rocelab" env -C "$scratch" "$installed" sim "$data/rocelab/config/poisson.json"

case_ "the example plug-in builds through pkg-config, and loads"
read -ra flags < <(PKG_CONFIG_LIBDIR=$data/pkgconfig PKG_CONFIG_SYSROOT_DIR=$stage pkg-config --cflags rocelab)
exits 0 cc -shared -fPIC -H "${flags[@]}" "$data/rocelab/config/plugin/fair_share.c" -o "$scratch/example.so"
grep -qF "$stage" "$errors" || fail "it did not use the installed header"
exits 0 "$installed" sim "$data/rocelab/config/incast.json" --set stop=100us --set nic.cc=plugin \
    --set "nic.plugin.path=$scratch/example.so" --json
holds '.totals.delivered_bytes > 0'

case_ "each verb has a man page with its options, each setting is in the scenario's, and none draws a warning"
render() {
    exits 0 env LC_ALL=C.UTF-8 MANPATH="$stage$(folder mandir)" MANWIDTH=80 man --warnings=w "$@"
    [[ ! -s $errors ]] || fail "man warns of $*"
}
verbs=$("$installed" --help | awk '/^  rocelab / {print $2}')
render rocelab
same "$(sed -n 's/^ *rocelab-\([a-z]*\)(1)$/\1/p' "$result")" "$verbs" "the verbs in rocelab(1)"
for verb in $verbs; do
    render "rocelab-$verb"
    same "$(sed -n '/^OPTIONS/,$p' "$result" | awk '/^       --/ {print $1}')" \
        "$("$installed" "$verb" --help | awk '/^  --/ {print $1}')" "the options of $verb"
done
render 5 rocelab-scenario
same "$(sed -nE 's/^ {7}([^ ]+): .*/\1/p' "$result")" "$("$installed" reference settings | awk -F '`' '/^\| `/ {print $2}')" "the settings"
refuses '"nothing"' scenario "$installed" reference man nothing
refuses '"sim"' --help "$installed" reference schema sim

case_ "the main job"
cp tests/package/main-job "$scratch"
need_namespaces
exits 0 unshare --mount sh -ec 'mount -t tmpfs hidden "$1"; mount -t tmpfs hidden "$2"; cd /; exec "$3" "$4"' - \
    "$build" "$PWD" "$scratch/main-job" "$installed"
