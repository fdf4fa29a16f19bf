#!/bin/bash
source tests/manual/tutorial.sh

step "two hosts, which nothing joins yet"
if testbed/veth-lab run h1 ping -c 1 -W 0.2 192.0.2.1 >/dev/null; then fail "they are joined already"; fi

step "5 ms a link makes a round trip of 20 ms"
prints "a round trip of 20 ms"
prints faithful
takes_at_least 20

step "PFC pauses and drops nothing, and without it the background resends"
row drops 'c[1] == 0 && c[2] > 0'
row "pause frames" 'c[1] > 0 && c[2] == 0'
row "payload resent" 'c[2] > 0'
row "iperf3, Mb/s" 'NF == 3'
row "sent after XOFF" 'c[1] > 0'

step "clearing up"
has_no_lab
the_end
