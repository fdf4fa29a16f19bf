#!/bin/bash
# Links in the README and the manual lead somewhere, as do the source's mentions of pages, and the
# index has every page.
source tests/system/common.sh

mapfile -t pages < <(find README.md doc -name '*.md')
LC_ALL=C awk -f tests/manual/links.awk "${pages[@]}" >"$scratch/found"
grep -rIoE '\bdoc/(tutorials/)?[A-Za-z0-9-]+\.md(#[a-z0-9-]+)?' .ci app config drivers lib testbed tests |
    sed 's/^/link /; s/:/ /' >>"$scratch/found"

declare -A anchors=() indexed=([doc/README.md]=yes)
faults=()
while read -r kind place target; do
    if [[ $kind == anchor ]]; then
        anchors[$target]=yes
    elif [[ ! -e ${target%%#*} || ($target == *#* && ! ${anchors[$target]:-}) ]]; then
        faults+=("$place: there is no $target")
    elif [[ $place == doc/README.md ]]; then
        indexed[${target%%#*}]=yes
    fi
done < <(sort -u "$scratch/found") # anchors first

for page in "${pages[@]}"; do
    [[ $page == README.md || ${indexed[$page]:-} ]] || faults+=("doc/README.md: it lacks $page")
done
((${#faults[@]} == 0)) || fail "$(printf '\n%s' "${faults[@]}")"
