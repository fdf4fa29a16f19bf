#!/bin/bash
# Under each restriction, doctor must say what a real run then does. These are doc/privileges.md's rows.
# shellcheck source=tests/system/common.sh
source tests/system/common.sh
need_namespaces
nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
"${nobody[@]}" unshare --user --net true 2>/dev/null || skip "this kernel allows no user namespaces"
command -v ibv_rc_pingpong >/dev/null || skip "it needs ibverbs-utils"

# As installed, since the build folder may be out of nobody's reach.
chmod 755 "$scratch"
mkdir -p "$scratch"/{bin,lib/rocelab,root}
cp "$ROCELAB" "$build/tests/doctor/refuse_calls" "$scratch/bin"
cp "$build"/drivers/{verbs,clock}/librocelab-*.so "$scratch/lib/rocelab"
cp testbed/veth-lab "$scratch/bin"
rocelab=$scratch/bin/rocelab
unset ROCELAB_RUNTIME_DIR
manual=$PWD/doc/privileges.md
cd "$scratch"

scenario() { mv "$(star 2 1G ".live = {frames: 1024, programs: \"normal\"} | $2")" "$1.json"; }
scenario live '.workload = [{kind: "flow", from: "h0", to: "h1", bytes: "10KB"}]'
scenario programs '.workload = [{kind: "command", host: "h0", run: "ibv_rc_pingpong -g 1 -n 3 -e"},
    {kind: "command", host: "h1", run: "ibv_rc_pingpong -g 1 -n 3 -e {h0}", wait_for: "h0:18515"}]'
for attach in tap:new af_packet:near af_xdp:near vhost:/dev/shm/vhost memif:/dev/shm/memif; do
    scenario "${attach%:*}" ".stop = \"1ms\" | .hosts.h0.attach = \"$attach\""
done

# machine COMMAND...: in a network with one veth, and with a /dev/shm and a /run of its own.
machine() {
    unshare --net --mount sh -ec 'mount -t tmpfs none /dev/shm; mount -t tmpfs none /run
        ip link add near up type veth peer name far; ip link set far up; exec "$@"' - "$@"
}

# really USE RESTRICTION...
really() {
    case $1 in
    sim) machine "${@:2}" "$rocelab" sim live.json ;;
    veth-lab) machine "${@:2}" bin/veth-lab up 1 ;;
    *) machine "${@:2}" "$rocelab" run "$1.json" ;;
    esac
}

# agree "USE=yes|CAUSE..." RESTRICTION...
agree() {
    local pair status=0 uses=() runs=()
    local -A wanted
    for pair in $1; do
        wanted[${pair%=*}]=${pair#*=} uses+=("${pair%=*}")
        [[ ${pair#*=} == yes ]] || status=2
        really "${pair%=*}" "${@:2}" >"$result.${pair%=*}" 2>&1 &
        runs+=($!)
    done
    exits $status machine "${@:2}" "$rocelab" doctor --json "${uses[@]}"
    for i in "${!uses[@]}"; do
        local use=${uses[i]} works=yes
        wait "${runs[i]}" || works=no
        holds --arg use "$use" --arg works $works --arg cause "${wanted[$use]}" \
            ".uses[] | select(.use == \$use) | .works == \$works and (.cause // \"yes\") == \$cause"
    done
}

says() { holds --arg text "$1" "any(.uses[]; \"\(.detail) \(.remedy)\" | contains(\$text))"; }

# only CAPABILITY...: sets `only` to a command that leaves those.
only() {
    local list=-all name
    for name; do list+=,+$name; done
    only=(setpriv "--bounding-set=$list" "--inh-caps=$list" "--ambient-caps=$list")
}

# needs USE CAPABILITY...: as nobody, it works with those, and fails without any one.
needs() {
    local use=$1 all=" ${*:2} " name
    only "${@:2}"
    agree "$use=yes" "${locking[@]}" "${only[@]}" "${nobody[@]:1}"
    for name in "${@:2}"; do
        # shellcheck disable=SC2086 # a list of words
        only ${all/ $name / }
        if [[ $name == ipc_lock ]]; then
            agree "$use=locked_memory" "${locking[@]}" "${only[@]}" "${nobody[@]:1}"
        else
            agree "$use=capability" "${locking[@]}" "${only[@]}" "${nobody[@]:1}"
            says "lacks CAP_${name^^} "
        fi
    done
}
locking=(prlimit --memlock=1048576)

without_privilege() {
    case_ "with no privilege"
    agree "sim=yes live=yes programs=yes vhost=yes memif=yes veth-lab=not_root" "${nobody[@]}"
    says "in a user namespace"
}

ports() {
    case_ "ports need these capabilities, and no others"
    needs af_packet net_raw
    needs tap sys_admin net_admin net_raw
}

xdp_ports() {
    case_ "and af_xdp these"
    if really af_xdp >/dev/null 2>&1; then
        needs af_xdp net_raw net_admin bpf perfmon ipc_lock
    else
        echo "skipped: af_xdp, which this kernel does not allow even root"
    fi
}

without_user_namespaces() {
    case_ "where user namespaces are not allowed, programs need three capabilities"
    # The limit is that of a user namespace of our own.
    limited=(unshare --map-root-user --net sh -ec 'echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"' -)
    only net_admin net_raw setfcap
    agree "live=yes programs=namespace_limit" "${limited[@]}" "${only[@]}"
    says user.max_user_namespaces
    grep -qF "rocelab doctor" "$result.programs" || fail "the run did not point to doctor: $(cat "$result.programs")"
    only sys_admin net_admin net_raw
    agree "programs=yes" "${limited[@]}" "${only[@]}"
    for kept in net_admin net_raw; do
        only sys_admin $kept
        agree "programs=capability" "${limited[@]}" "${only[@]}"
    done
}

as_a_false_root() {
    case_ "the root of a user namespace has no rights outside it"
    agree "af_packet=user_namespace tap=user_namespace af_xdp=user_namespace" unshare --map-root-user
}

in_containers() {
    case_ "in what Docker and Podman allow"
    container=(sh -ec 'mount --bind -o ro /proc/sys /proc/sys; mount -o remount,bind,ro /sys
        ! test -d /dev/net || mount -t tmpfs none /dev/net; exec "$@"' - bin/refuse_calls)
    usual=(chown dac_override fsetid fowner mknod net_raw setgid setuid setfcap setpcap net_bind_service
        sys_chroot kill audit_write)
    never=get_mempolicy,set_mempolicy,mbind,move_pages
    only "${usual[@]}"
    agree "live=yes memif=yes af_packet=yes programs=seccomp tap=capability" "${container[@]}" \
        $never,unshare,setns,mount,umount2,open_tree,move_mount,sethostname,bpf "${only[@]}"
    says "--cap-add SYS_ADMIN --cap-add NET_ADMIN"
    agree "programs=seccomp" "${container[@]}" $never,sethostname,bpf "${only[@]}"
    says "name a host"
    agree "programs=yes" "${container[@]}" , "${only[@]}"
    only "${usual[@]}" sys_admin net_admin
    agree "programs=yes tap=yes veth-lab=yes" "${container[@]}" $never,process_vm_readv,process_vm_writev "${only[@]}"
    says "the slower way"
    exits 2 machine "${container[@]}" $never "${only[@]}" "$rocelab" doctor guests --json
    holds '.uses[0].cause == "package" or (.uses[0].remedy | contains("--device /dev/net/tun"))'
    only
    agree "programs=capability" "${only[@]}"
    says CAP_SETFCAP
    only sys_admin
    agree "programs=yes" "${only[@]}" "${nobody[@]:1}"
}

in_a_chroot() {
    case_ "in a chroot"
    # shellcheck disable=SC2016 # for the inner shell
    in_chroot=(sh -ec 'for at in /usr /etc /proc /sys /dev /bin /lib* "$PWD/bin" "$PWD/lib"; do
            mkdir -p "root$at"; mount --rbind "$at" "root$at"; done
        cp ./*.json "root$PWD"; ${REMEDY:-}; exec chroot root env -C "$PWD" "$@"' -)
    agree "programs=chroot" "${in_chroot[@]}" "${nobody[@]}"
    agree "programs=chroot" "${in_chroot[@]}"
    says "mount --rbind"
    agree "programs=yes" env REMEDY="mount --rbind root root" "${in_chroot[@]}"
}

with_parts_missing() {
    case_ "with a part missing"
    # shellcheck disable=SC2016 # for the inner shell
    local hiding=(sh -ec 'mount -t tmpfs none "$0"; exec "$@"')
    agree "programs=package" "${hiding[@]}" /etc/libibverbs.d
    says ibverbs-providers
    agree "programs=other" "${hiding[@]}" lib/rocelab
    says librocelab-verbs.so
    agree "live=yes programs=other" env ROCELAB_RUNTIME_DIR="$scratch/bin"
    says "other users can reach"
}

under_a_quota() {
    case_ "a CPU quota is found in either version of cgroups"
    for files in 'echo 50000 100000 >cpu.max' \
        'mkdir cpu; echo 25000 >cpu/cpu.cfs_quota_us; echo 50000 >cpu/cpu.cfs_period_us'; do
        exits 0 machine sh -ec "mount -t tmpfs none /sys/fs/cgroup; cd /sys/fs/cgroup; $files
            exec $rocelab doctor timing --json"
        holds '.uses[0].cause == "cpu_quota"'
        says "quota of 0.5;"
    done
}

unasked() {
    case_ "with no use named it exits 0, and leaves nothing behind"
    look='ls -A /dev/shm /run; ip -o link | cut -d: -f2; cat /proc/self/mounts'
    # shellcheck disable=SC2016 # for the inner shell
    exits 0 machine sh -ec 'before=$(eval "$1"); "$2" doctor; test "$(eval "$1")" = "$before"' - "$look" "$rocelab"
    "$rocelab" doctor --help >help
    while read -r use; do
        grep -qw -- "$use" help || fail "--help does not name $use"
        grep -qF "\`$use\`" "$manual" || fail "doc/privileges.md does not name $use"
    done < <(awk '/^[a-z]/ {print $1}' "$result")
    grep -Eq '^programs +yes ' "$result" || fail "the table has no row for programs"
    refuses '"program"' "live, timing, programs" "$rocelab" doctor sim program
}

names=(without_privilege with_parts_missing under_a_quota unasked)
if [[ ${SANITIZED:-} ]]; then
    echo "skipped: capabilities, containers and chroots, whose many runs are slow under sanitizers"
else
    names+=(ports xdp_ports without_user_namespaces as_a_false_root in_containers in_a_chroot)
fi
# Side by side, since they mostly wait for the kernel to make and clear namespaces.
cases=() failures=0
for name in "${names[@]}"; do
    (result=$scratch/$name.result errors=$scratch/$name.errors $name) &
    cases+=($!)
done
for one in "${cases[@]}"; do wait "$one" || failures=$((failures + 1)); done
same $failures 0 "cases that failed"
