# shellcheck shell=bash
# Shared by the benchmarks, which `run` starts in the repository's root: rounds, figures and rows.
set -euo pipefail
shopt -s inherit_errexit

build=${BUILD:?start this through tests/bench/run}
# shellcheck disable=SC2034 # they are for the benchmarks
rocelab=$build/app/rocelab rounds=${ROUNDS:-3} duration=${DURATION:-1}
scratch=$(mktemp -d)
undo=()
exec {errors}>&2 # for `fail`, where standard error is redirected

clean_up() {
    local step
    for step in "${undo[@]}"; do $step; done
    rm -rf "$scratch"
}
trap clean_up EXIT

fail() {
    echo "bench: $*" >&"$errors"
    exit 1
}

skip() {
    echo "${0##*/}: skipped, since $*"
    exit
}

need_programs() {
    local program
    for program; do
        type -P "$program" >/dev/null || skip "there is no $program; run testbed/install-packages bench"
    done
}

# Of tests/tools.
need_tools() {
    local tool
    for tool; do [[ -x $build/tests/$tool ]] || skip "$tool is not built; run ninja -C $build tests/$tool"; done
}

need_cores() { (($(nproc) >= $1)) || skip "it needs $1 cores"; }

# measure TITLE ROUND...: runs the command ROUND once for each round.
measure() {
    echo "${0##*/}: $1"
    : >"$scratch/figures"
    for ((round = 0; round < rounds; round++)); do "${@:2}"; done
}

# note NAME COMMAND...: keeps the JSON that it prints, as this round's figure of that name.
note() {
    "${@:2}" >"$scratch/figure"
    jq -ce --argjson round "$round" --arg name "$1" '{$round, ($name): .}' "$scratch/figure" >>"$scratch/figures" ||
        fail "$1 gave no figure"
}

# over_rounds FILTER [JQ OPTION...]: its input is the list of rounds, each an object of its figures.
over_rounds() {
    jq -rs -L tests/bench "${@:2}" "include \"spread\"; group_by(.round) | map(add) | $1" "$scratch/figures"
}

# row LABEL FILTER [TARGET]: FILTER makes a number of one round. TARGET is as in "at least 0.9".
row() {
    over_rounds "map($2) | row(\$title; \$target)" --arg title "$1" --arg target "${3:-}"
}
