# shellcheck shell=bash
# Follows the page in doc/tutorials that has the test's name, as a reader would. Its fences say how:
#
#   ```sh           is run by `step`, in order, and must succeed
#   ```text exact   is output of the block before: each line must be there, but for what … leaves out
#   ```sh setup     is left to tests/run
#   ```sh untried   needs hardware
#
# The reader's names, such as the lab's, are fixed, so all happens in namespaces of its own. Whatever
# a failed step leaves running ends with them.
if (($$ != 1)) && unshare --net true 2>/dev/null; then
    exec unshare --net --mount --pid --fork --kill-child --mount-proc "$0"
fi
source tests/system/common.sh
need_namespaces
unset LAB_NAME
mkdir -p /run/netns
mount -t tmpfs tutorial /run/netns
ip link set lo up

page=doc/tutorials/$(basename "$0" .sh).md
mkdir "$scratch"/{blocks,bin,reader}
awk -v folder="$scratch/blocks" '
    /^```/ {
        file = $0 == "```sh" ? folder "/" ++steps ".sh" : $0 == "```text exact" ? folder "/" steps ".exact" : ""
        next
    }
    file { print >file }' "$page"
ln -s "$PWD"/{config,testbed} "$scratch/reader"
ln -s "$ROCELAB" "$scratch/bin/rocelab"
ln -s "$(command -v env)" "$scratch/bin/sudo"
export BUILD=$build PATH=$scratch/bin:$PATH
cd "$scratch/reader" || exit

steps=0

# step WHAT: runs the next block. All that it prints is for the checks below.
step() {
    local line
    case_ "$1"
    steps=$((steps + 1))
    [[ -f $scratch/blocks/$steps.sh ]] || fail "$page has no block left for this"
    timeout 300 bash -euo pipefail "$scratch/blocks/$steps.sh" </dev/null >"$errors" 2>&1 ||
        fail "this failed: $(cat "$scratch/blocks/$steps.sh")"
    cat "$errors"
    [[ -f $scratch/blocks/$steps.exact ]] || return 0
    while IFS= read -r line; do
        if [[ $line == *… ]]; then
            prints "${line%…}"
        elif [[ $line ]]; then
            grep -qxF -- "$line" "$errors" || fail "$page shows '$line', which was not printed"
        fi
    done <"$scratch/blocks/$steps.exact"
}

the_end() { [[ ! -f $scratch/blocks/$((steps + 1)).sh ]] || fail "$page has a block that was not run"; }

prints() { grep -qF -- "$1" "$errors" || fail "it did not print '$1'"; }

# row LABEL CONDITION: holds, in awk, for the first row of a table with that label. Its cells are
# c[1], c[2]..., as numbers: in bytes if they are sizes, and else in the unit that they show.
row() {
    awk -F '  +' -v label="$1" '
        { sub(/^ +/, "") }
        $1 == label {
            for (i = 2; i <= NF; i++) c[i - 1] = $i * ($i ~ / KB$/ ? 1e3 : $i ~ / MB$/ ? 1e6 : 1)
            is_true = '"$2"'
            exit
        }
        END { exit !is_true }' "$errors" || fail "$2 does not hold in the row '$1'"
}

# takes_at_least MS: so did the quickest answer to the last ping. Only a least is safe on a busy machine.
takes_at_least() {
    awk -F '[ /]' -v least="$1" '/^rtt/ { quickest = $7 } END { exit !(quickest >= least) }' "$errors" ||
        fail "the ping should have taken at least $1 ms"
}

has_no_lab() { [[ -z $(ip netns list) ]] || fail "namespaces are left: $(ip netns list)"; }
