#!/bin/bash
# PFC is turned off and on while stock ib_write_bw fills a queue.
source tests/stock/hosts.sh
need_program ib_write_bw
export ROCELAB_NAME=toggled
ctl() { "$ROCELAB" ctl "$@"; }

# Each reading's books must add up. Prints one of its totals.
total() {
    ctl counters --json | jq -e --arg total "$1" '.switches[0] as $switch |
        select($switch.held_bytes == ([.ports[] | select(.port | startswith("s0")).queue_bytes] | add) and
               $switch.pool_used_bytes == ([.groups[].bytes] | add // 0) and
               $switch.headroom_used_bytes == ([.groups[].headroom_bytes] | add // 0) and
               $switch.held_bytes == $switch.pool_used_bytes + $switch.headroom_used_bytes) | .totals[$total]' ||
        fail "the buffer's books do not add up"
}
exceeds() {
    local now
    now=$(total "$1") || exit 1
    ((now > $2))
}
grows() { until_true exceeds "$1" $(($(total "$1") + $2)); }

# The client goes on until it is ended.
start_switch "$ROCELAB" run "$(star 2 1G '.topology += {delay: "5us", bottleneck: "200M"} | .stop = "200s" | .nic.cc = "none" |
    .switch = {buffer: {size: "400KB"}, ecn: {enabled: false}}')" "${normal_priority[@]}"
"$ROCELAB" exec h0 -- ib_write_bw -F -t 8 --run_infinitely >/dev/null 2>&1 &
"$ROCELAB" exec h1 --wait-for h0:18515 -- ib_write_bw -F -t 8 --run_infinitely '{h0}' >/dev/null &
client=$!
for round in 1 2 3; do
    case_ "round $round"
    drops=$(total drops)
    grows pause_frames 20
    grows delivered_bytes 1000000
    same "$(total drops)" "$drops" "drops with PFC on"
    ctl set switch.pfc.enabled=false >/dev/null
    grows drops 20
    pauses=$(total pause_frames)
    grows drops 20
    same "$(total pause_frames)" "$pauses" "pauses with PFC off"
    ctl set switch.pfc.enabled=true >/dev/null
    grows pause_frames 20
done
grows delivered_bytes 1000000
kill "$client"
is_empty() { ctl counters --json | jq -e '.switches[0] | [.held_bytes, .pool_used_bytes, .headroom_used_bytes] == [0, 0, 0]' >/dev/null; }
until_true is_empty
stop_switch
holds '.change_count == 6 and .totals.peak_buffer_bytes <= 400000 and .totals.retransmitted_bytes > 0'
