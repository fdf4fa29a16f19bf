# shellcheck shell=bash
# Completion for bash. The command itself says what may come next.

_rocelab() {
    local cur words cword offers
    _get_comp_words_by_ref -n '=:>' cur words cword
    mapfile -t offers < <("${1/#\~/$HOME}" reference completions -- "${words[@]:1:cword-1}" "$cur" 2>/dev/null |
        cut -f 1)
    COMPREPLY=()
    case ${offers[0]:-} in
    :files) compopt -o default ;;
    :folders) compopt -o dirnames ;;
    :programs) compopt -o default && mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    ?*)
        # Bash replaces only what follows the last = or colon.
        COMPREPLY=("${offers[@]#"${cur%"$2"}"}")
        [[ ${offers[0]} != *[.=] ]] || compopt -o nospace
        ;;
    esac
}

complete -F _rocelab rocelab
