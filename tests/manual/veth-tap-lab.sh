#!/bin/bash
source tests/manual/tutorial.sh

step "the scenario"
step "starting it makes the tap"
ip -n rocelab-lab link show tap1 >/dev/null
step "the tap becomes a host"

# Two ingress groups at an alpha of 1/8 hold a fifth of the pool, less XON's offset: over 150 KB.
step "a ping in RoCE's class waits behind it"
takes_at_least 10

step "the port is full, its senders are paused, and priority 0 has no queue"
row "s0->h0" 'c[2] > 90 && c[5] == 0'
row "h2->s0" 'c[4] > 0'
row "h3->s0" 'c[4] > 0'
row "s0->h0 3" 'c[3] > 150e3 && c[3] < 200e3'
row "s0->h0 0" 'c[3] < 4096'

step "without PFC it drops, at half of the buffer"
row "s0->h0" 'c[5] > 0'
row "s0->h0 3" 'c[3] > 490e3 && c[3] < 510e3'

step "a fault delays the ping"
takes_at_least 30

step "the result covers it all"
row drops 'c[1] > 0'
row "pause frames" 'c[1] > 0'
prints ": set switch.pfc.enabled=false"
prints ": added fault 0"
has_no_lab
the_end
