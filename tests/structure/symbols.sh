#!/bin/bash
# The model, as it was compiled, makes no system call and has no variable outside its structs.
# shellcheck source=tests/system/common.sh
source tests/system/common.sh

[[ ! ${SANITIZED:-} ]] || skip "the sanitizers add calls and variables of their own"

allowed=(
    # Memory, text and arithmetic
    aligned_alloc '[cm]alloc' 'realloc(array)?' free qsort bsearch bcmp 'mem.*' 'st[rp].*' 'v?sn?printf' sscanf
    'ctype_.*' 'to(low|upp)er' 'inet_(ntop|pton)' 'iconv(_open|_close)?' fnmatch basename errno_location
    '(ceil|floor|trunc|l*round|l*rint|sqrt|cbrt|pow|exp2?|log(2|10|1p)?|ldexp|fm(ax|in|od)|hypot|sin|cos|sincos|tan)l?'
    # Printing to a stream that the caller gave, or to memory
    open_memstream fclose ferror 'f(un)?lockfile' 'v?fprintf' 'f?put[cs]_unlocked' 'fput[cs]' 'fwrite(_unlocked)?' overflow
    # Libraries
    'json_.*' 'crc(32|64)_.*'
    # The compiler's own
    GLOBAL_OFFSET_TABLE_ cpu_model 'stack_chk_.*' 'u?(div|mod|divmod)ti[34]' popcountdi2 'aarch64_.*' '[a-z]+tf[a-z]*[23]?'
)
opens_a_file='^json_(load_file|loadfd|dump_file|dumpfd)$'

# breaches OBJECTS: prints what they call that they should not, and their variables.
breaches() {
    readelf --wide --symbols "$1" | awk -v allowed="^($(IFS='|' && echo "${allowed[*]}"))$" -v barred="$opens_a_file" '
        $7 == "UND" && $8 { wanted[$8] }
        $7 != "UND" { defined[$8] }
        END {
            for (symbol in wanted) {
                name = symbol
                gsub(/^_+(isoc[0-9]+_)?|_chk$/, "", name)
                if (!(symbol in defined) && (name !~ allowed || name ~ barred)) print symbol
            }
        }'
    objdump --syms "$1" | awk '/ \.t?(data|bss)[^ ]*\t/ && !/\.rel\.ro/ && $NF !~ /^\./ { print $NF }'
}

case_ "a clock, an exit, a file and a variable are found"
cc -w -c -x c -o "$scratch/impure.o" - <<'END'
#include <jansson.h>
#include <string.h>
#include <time.h>
int calls;
void impure(char *name) { calls++; json_load_file(name, strlen(name), 0); exit(time(0)); }
END
same "$(breaches "$scratch/impure.o" | sort | xargs)" "calls exit json_load_file time" "what was found"

case_ "lib has none"
found=$(breaches "$build/lib/libmodel.a" | xargs)
same "$found" "" "what lib should leave to drivers"
