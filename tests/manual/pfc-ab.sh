#!/bin/bash
source tests/manual/tutorial.sh
[[ -x $build/tests/collectives/mpi_all_reduce ]] ||
    skip "Open MPI was not found at set-up: testbed/install-packages collectives"

step "the scenario"

step "with PFC the all-reduce is as fast as the uplink allows"
uplink_ms='2 * 1.5 * 4194304 * (4096 + 82) / 4096 * 8 / 1e6'
row "exposed communication" "c[1] >= $uplink_ms && c[1] < 1.01 * $uplink_ms"
{ grep -q '<h2>Queues' pfc.html && grep -q 'drop limit' pfc.html; } || fail "the report lacks the queues"

step "selective recovery and DCQCN"
step "a ring that fills no queue"

step "Open MPI meets pauses or drops, and its sums are right under both"
fabric='{topology, switch, nic}'
same "$(jq -cS "$fabric" config/open-mpi.json)" "$(jq -cS "$fabric" job.json)" "the live fabric"
row "mpi on h0: exit status" 'NF == 3 && c[1] == 0 && c[2] == 0'
row drops 'c[1] == 0 && c[2] > 0'
row "pause frames" 'c[1] > 0 && c[2] == 0'
prints "time (MPI_Allreduce"
prints faithful
the_end
