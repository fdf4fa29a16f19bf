#!/bin/bash
# What the tab key does in a real bash and a real zsh.
# shellcheck disable=SC2016 # for those shells to expand
source tests/system/common.sh
helpers=/usr/share/bash-completion/bash_completion
{ command -v zsh >/dev/null && [[ -f $helpers ]]; } || skip "it needs zsh and bash-completion; run testbed/install-packages tests"

offers() { "$ROCELAB" reference completions -- "$@" | cut -f 1 | xargs; }

# What an error lists after these words.
listed_after() { { "$ROCELAB" "${@:2}" 2>&1 || true; } | sed "s/.*$1//; s/,\| or / /g" | xargs; }

case_ "it offers all the verbs, requests, formats and topics that there are"
same "$(offers '')" "$("$ROCELAB" --help | awk '/^  rocelab / {print $2}' | xargs)" verbs
same "$(offers ctl '')" "$(listed_after '; use' ctl nothing)" requests
same "$(offers import '')" "$(listed_after 'the files:' import nothing)" formats
same "$(offers reference '')" "$(listed_after 'ask for' reference nothing)" topics

case_ "and nothing where it knows nothing"
same "$(offers nothing '')$(offers sim --set no.such.)$(offers sim --workers '')$(offers ctl stop '')$(offers sim --det)" "" offers

# Each is what is typed, a bar, and what one tab adds. An X shows where typing goes on.
cases=(
    'comp|are X'
    'run --det|ach X'
    'sim only-|file.json X'
    'sim --report=only-|file.json X'
    'sim --series on|e-folder/X'
    'sim --set switch.pf|c.X'
    'sim --set=switch.pfc.ena|bled=X'
    'sim --set tiers.leaf.pfc.watchdog.action=al|ert X'
    'sim --set workload.0.kind=inc|ast X'
    'compare --vary nic.cc=none,hp|cc X'
    'compare --variant lossy:seed=2,switch.pfc.enabled=f|alse X'
    'ctl --name stop end|-capture X'
    'ctl fault drop_e|very=X'
    'ctl act action=quar|antine X'
    'import ht|sim X'
    'import htsim only-|file.json X'
    'exec h0 -- rocela|b X'
)
mkdir -p "$scratch"/{bin,work/one-folder}
touch "$scratch/work/only-file.json"
ln -s "$ROCELAB" "$scratch/bin"

# press_tab SHELL SET-UP: Ctrl-A then goes to the start of the line, to have it written down.
press_tab() {
    {
        echo "$2"
        printf 'rocelab %s\tX\001echo >>../lines \n' "${cases[@]%|*}"
        echo exit
    } | env -C "$scratch/work" HOME="$scratch" TERM=vt100 SHELL=/bin/sh PATH="$scratch/bin:/usr/bin" \
        timeout 300 script -qec "$1" /dev/null >"$errors" || fail "$1 failed"
    diff <(printf 'rocelab %s\n' "${cases[@]/|/}") "$scratch/lines" || fail "$1 completes otherwise"
    rm "$scratch/lines"
}

case_ bash
press_tab 'bash --norc -i' "source $helpers; source '$PWD/app/completion/rocelab.bash'"

case_ zsh
press_tab 'zsh -fi' "bindkey -e; fpath+=('$PWD/app/completion'); autoload compinit; compinit -Du"
