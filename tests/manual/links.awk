# Lists what Markdown pages offer and ask for, with paths from the repository's root:
#   anchor PAGE PAGE#ANCHOR
#   link PAGE PATH[#ANCHOR]

# As GitHub makes it, in the C locale.
function anchor_of(heading) {
    sub(/^#+ +/, "", heading)
    gsub(/\]\([^)]*\)/, "", heading)
    gsub(/[^A-Za-z0-9 _-]/, "", heading)
    gsub(/ /, "-", heading)
    heading = FILENAME "#" tolower(heading)
    return heading (seen[heading]++ ? "-" (seen[heading] - 1) : "")
}

function resolved(target, path) {
    path = FILENAME
    if (target !~ /^#/) sub(/[^\/]*$/, "", path)
    path = path target
    while (sub(/[^\/.]+\/\.\.\//, "", path)) continue
    return path
}

/^ *```/ { is_code = !is_code; next }
is_code { next }
/^#+ / { print "anchor", FILENAME, anchor_of($0) }
{
    gsub(/`[^`]*`/, "")
    for (rest = $0; match(rest, /(\]\(| src=")[^)"]+/); rest = substr(rest, RSTART + RLENGTH)) {
        target = substr(rest, RSTART, RLENGTH)
        sub(/^[^("]*./, "", target)
        if (target !~ /^[a-z]+:/) print "link", FILENAME, resolved(target)
    }
}
