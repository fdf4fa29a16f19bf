#include "options.h"

static int doctor(const struct options *options, struct problem *problem)
{
    (void)options;
    return FAIL(problem, "doctor tries no use yet; see doc/live.md for what each needs");
}

const struct verb doctor_verb = {
    "doctor",
    "[USE...]",
    "Say what this machine can and cannot do, and how to mend it",
    TAKES(OPTION_JSON),
    doctor,
    .takes_further = true,
    .details =
        "A USE is sim, live, programs, tap, af_packet, af_xdp, vhost, memif, pci, veth-lab,\n"
        "guests, jobs, mpi or timing. If any that you name cannot work, the exit status is 2.\n",
};
