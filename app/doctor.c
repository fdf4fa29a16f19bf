#include "doctor/report.h"
#include "doctor/verdict.h"
#include "doctor_trials.h"
#include "input.h"
#include "survey/survey.h"

static int add_use(unsigned *uses, const char *name, struct problem *problem)
{
    int use = doctor_find_use(name, problem);
    if (use < 0)
        return -1;
    *uses |= ONE(use);
    return 0;
}

static int examine(struct machine_facts *facts, unsigned named, struct problem *problem)
{
    unsigned uses = named;
    while (named)
        uses |= use_descriptions[take_lowest_bit(&named)].rests_on;
    if (uses & ONE(USE_TIMING))
        survey_cores(facts);
    if (uses & ONE(USE_PCI))
        survey_nics(facts);
    survey_machine(facts);
    survey_way_in(&facts->way_in);
    return doctor_try(facts, uses, problem);
}

static int doctor(const struct options *options, struct problem *problem)
{
    struct machine_facts facts = {0};
    unsigned uses = options->operand ? 0 : ONE(USES) - 1;
    if (options->operand && add_use(&uses, options->operand, problem))
        return -1;
    for (size_t i = 0; i < options->further.count; i++)
        if (add_use(&uses, options->further.words[i], problem))
            return -1;
    if (examine(&facts, uses, problem))
        return -1;
    json_t *report = doctor_report(&facts, uses);
    if (has_option(options, OPTION_JSON))
        print_json(report);
    else
        doctor_report_print(stdout, report);
    int status = options->operand && doctor_report_has_no(report) ? EXIT_BAD_INPUT : EXIT_DONE;
    json_decref(report);
    return status;
}

const struct verb doctor_verb = {
    "doctor",
    "[USE...]",
    "Say what this machine can and cannot do, and how to mend it",
    TAKES(OPTION_JSON),
    doctor,
    .takes_further = true,
    .details = "USE, and if one that you name cannot work, the exit status is 2:\n"
               "  sim        virtual time\n"
               "  sweeps     compare --mpi\n"
               "  live       live runs of modelled hosts\n"
               "  timing     keeping up with the wall clock\n"
               "  programs   stock RDMA programs on emulated hosts\n"
               "  mpi        Open MPI jobs on them\n"
               "  nccl       NCCL on them\n"
               "  vhost      vhost-user ports\n"
               "  memif      memif ports\n"
               "  tap        ports that are new interfaces\n"
               "  af_packet  ports on existing interfaces\n"
               "  af_xdp     the same, through XDP\n"
               "  pci        real NICs, driven by DPDK\n"
               "  veth-lab   namespaces on veths\n"
               "  guests     Soft-RoCE guests\n",
};
