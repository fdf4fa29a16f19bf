#include "diagnosis/preflight.h"

#include <sys/socket.h>
#include <unistd.h>

#include "diagnosis/findings.h"
#include "diagnosis/summary.h"
#include "dpdk/live.h"
#include "experiment.h"
#include "host/interface.h"
#include "host/wall_clock.h"
#include "input.h"
#include "telemetry/remedies.h"
#include "telemetry/result.h"

/* What veths and taps claim, and what a host behind any port without a cable is taken to assume. */
#define VIRTUAL_LINK_RATE INT64_C(10000000000)

struct bench {
    struct instrument instrument;
    struct preflight_driver driver;
    struct preflight preflight;
    bool has_program;
    int64_t origin; /* the monotonic clock's nanoseconds at model time zero */
};

/* The worker is never early, so the earliest origin that any reading implies is the nearest. */
static picos real_time(struct preflight_driver *driver, picos now)
{
    struct bench *bench = CONTAINER_OF(driver, struct bench, driver);
    double picos_per_nanosecond = NANOSECOND / bench->preflight.fabric->scenario->dilation;
    int64_t implied =
        clock_nanoseconds(CLOCK_MONOTONIC) - (int64_t)((double)now / picos_per_nanosecond);
    bench->origin = MIN(bench->origin, implied);
    return now + (picos)((double)(implied - bench->origin) * picos_per_nanosecond);
}

static struct peer_port describe_port(struct preflight_driver *driver, const struct edge *edge,
                                      const struct host_spec *host)
{
    struct peer_port port;
    (void)driver;
    live_describe_port(edge, &port.max_frame, &port.link_rate);
    enum attachment_kind kind = host->attach.kind;
    if (!port.link_rate && (kind == ATTACH_AF_PACKET || kind == ATTACH_AF_XDP)) {
        int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        port.link_rate = interface_speed(control, host->attach.target);
        close(control);
    } else if (!port.link_rate && kind != ATTACH_PCI) {
        port.link_rate = VIRTUAL_LINK_RATE;
    }
    return port;
}

static void tell(struct preflight_driver *driver, const char *host, const char *news)
{
    (void)driver;
    fprintf(stderr, "rocelab: %s: %s\n", host, news);
}

static int fit(struct instrument *instrument, struct fabric *fabric, struct problem *problem)
{
    struct bench *bench = CONTAINER_OF(instrument, struct bench, instrument);
    if (preflight_fit(&bench->preflight, fabric, &bench->driver, problem))
        return -1;
    int tos = remedy_tos(fabric->scenario, bench->preflight.peers[0].edge->host);
    if (!bench->has_program)
        fprintf(stderr,
                "rocelab: once it forwards, have every host send steady RoCE for some seconds, "
                "marked as your job's will be:\n"
                "  on one:        ib_write_bw -b -D 10 --tclass=%d\n"
                "  on the other:  ib_write_bw -b -D 10 --tclass=%d ADDRESS\n"
                "Only the job itself, such as an NCCL all-reduce, shows how it marks its own.\n",
                tos, tos);
    return 0;
}

static void read_out(struct instrument *instrument, struct fabric *fabric, json_t *result)
{
    (void)fabric;
    findings_add(&CONTAINER_OF(instrument, struct bench, instrument)->preflight, result);
}

static int preflight(const struct options *options, struct problem *problem)
{
    struct bench bench = {.instrument = {fit, read_out},
                          .driver = {real_time, describe_port, tell},
                          .has_program = options->program,
                          .origin = INT64_MAX};
    struct experiment experiment = {options, input_load(options, problem), .live = true,
                                    .instrument = &bench.instrument};
    json_t *result = experiment.document ? experiment_run(&experiment, problem) : NULL;
    json_decref(experiment.document);
    if (!result)
        return -1;
    if (has_option(options, OPTION_JSON))
        return experiment_conclude(options, result);
    preflight_summary_print(stdout, result);
    int status = result_succeeded(result) ? EXIT_DONE : EXIT_EXPERIMENT_FAILED;
    json_decref(result);
    return status;
}

const struct verb preflight_verb = {
    "preflight", "FILE", "Check that attached hosts mark their RoCE and stop on XOFF",
    (RUNNING_OPTIONS | LIVE_OPTIONS) & ~(TAKES(OPTION_WORKERS)), preflight};
