#!/bin/bash
# Captures from hardware NICs and from NCCL.
source tests/system/replay.sh

folder=../shared/data/public/frames
[[ -d $folder ]] || skip "other people's captures are not in the repository ($folder)"
gather "$folder"/*.pcap
same "$(wc -l <"$scratch/sent")" 239 "frames in the captures"
crosses_unchanged
crosses_marked
