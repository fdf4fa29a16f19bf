#!/bin/bash
# Includes point one way: a folder may use only those on the lines above its own.
# shellcheck source=tests/system/common.sh
source tests/system/common.sh

layers='
lib/include lib/wire drivers/clock
lib/core
lib/nic lib/switch
lib/workload
lib/collective lib/edge
lib/aggregation
lib/job
lib/scenario
lib/fabric lib/import
lib/prediction lib/review lib/telemetry
lib/comparison lib/diagnosis lib/doctor
lib/report
lib/inspection
drivers/host
drivers/mpi drivers/verbs
drivers/lab
drivers/dpdk
drivers/xdp
drivers/survey
app'

# breaches ROOT: prints the includes below ROOT that point the wrong way.
breaches() {
    (cd "$1" && grep -rn --include='*.[ch]' '^# *include "' app drivers lib) | awk -F'[:"]' -v layers="$layers" '
        BEGIN {
            for (i = split(layers, lines, "\n"); i; i--)
                for (k = split(lines[i], folders, " "); k; k--)
                    layer[substr(folders[k], index(folders[k], "/") + 1)] = i
        }
        {
            split($1, path, "/")
            from = path[1] == "app" ? "app" : path[2]
            to = split($4, parts, "/") > 1 ? parts[1] : from
        }
        !(from in layer) { print $1 ": give its folder a layer in tests/structure/includes.sh"; next }
        $4 == "core/util.h" || to == from { next } # that one is macros, and includes nothing of ours
        (to in layer) ? layer[to] >= layer[from] : from != "app" { print $1 ":" $2 ": includes " $4 }'
}

case_ "an include upwards, sideways or by a relative path is found, and so is a new folder"
mkdir -p "$scratch"/{app,drivers,lib/{core,switch,new}}
echo '#include "host/spool.h"' >"$scratch/lib/core/up.c"
printf '#include "%s"\n' core/frame.h nic/nic.h ../fabric/fabric.h >"$scratch/lib/switch/across.h"
echo '#include "core/frame.h"' >"$scratch/lib/new/unplaced.c"
same "$(breaches "$scratch" | cut -d' ' -f1 | sort | xargs)" \
    "lib/core/up.c:1: lib/new/unplaced.c: lib/switch/across.h:2: lib/switch/across.h:3:" "what was found"

case_ "the tree has none"
same "$(breaches .)" "" "includes against the layers"
