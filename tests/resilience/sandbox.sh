# shellcheck shell=bash
# Runs a test with network, mounts and processes of its own, so that all that it finds there is its
# own doing, and nothing outlives it.
sandbox=(unshare --net --mount --pid --fork --mount-proc --kill-child)
if [[ ! ${IN_SANDBOX:-} ]] && "${sandbox[@]}" true 2>/dev/null; then
    IN_SANDBOX=yes exec "${sandbox[@]}" "$0" "$@"
fi
source tests/system/common.sh
[[ ${IN_SANDBOX:-} ]] || skip "it needs root, to make namespaces"

mount -t tmpfs none /run
export TMPDIR=$scratch/tmp
mkdir "$TMPDIR"
unset XDG_RUNTIME_DIR

ctl() { "$ROCELAB" ctl "$@"; }
inside() { nsenter "--net=/run/netns/$1" "${@:2}"; }

# settle_in NAMESPACE INTERFACE ADDRESS: makes a host of an interface, silent until it is used.
settle_in() {
    ip netns add "$1"
    inside "$1" sysctl -qw net.ipv6.conf.default.disable_ipv6=1
    ip link set "$2" netns "$1"
    ip -n "$1" address add "$3" dev "$2"
    ip -n "$1" link set "$2" up
    inside "$1" ethtool -K "$2" tx off >/dev/null
}

# cable NEAR FAR
cable() {
    ip link add "$1" up type veth peer name "$2"
    sysctl -qw "net.ipv6.conf.$1.disable_ipv6=1"
}

kill_switch() {
    kill -KILL "$switch"
    wait "$switch" 2>/dev/null || true
    switch=
}

# settles COMMAND EXPECTED WHAT: waits until it prints that. The limit is only there to end a hang.
settles() {
    local deadline=$((SECONDS + 60)) found
    until found=$($1) && [[ $found == "$2" ]]; do
        ((SECONDS < deadline)) || fail "$3: $(diff <(echo "$2") <(echo "$found"))"
        sleep 0.1
    done
}
