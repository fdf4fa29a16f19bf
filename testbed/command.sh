# shellcheck shell=bash
# Finds the command for the scripts here, in the source tree or installed, unless ROCELAB names it.
# It sets `testbed` and `rocelab`.

testbed=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
# Only an installed testbed has this link.
rocelab=$testbed/rocelab
[[ -L $rocelab ]] || rocelab=${testbed%/*}/build/app/rocelab
rocelab=${ROCELAB:-$rocelab}

# provide GROUP...: installs these packages, and builds the command unless there is one elsewhere.
provide() {
    if [[ ${ROCELAB:-} || -L $testbed/rocelab ]]; then
        "$testbed/install-packages" "$@"
        return
    fi
    "$testbed/install-packages" build "$@"
    echo "Building rocelab" >&2
    TARGET=app/rocelab "$testbed/build"
}
