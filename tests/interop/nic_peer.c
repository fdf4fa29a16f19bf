/*
 * Our end of the exercise: a live fabric in which h0 is the guest, and h1's NIC is the endpoint.
 * It answers repeated messages until SIGINT, and then prints the result.
 *
 *   nic_peer SCENARIO CAPTURE OWN_ADDRESS GUEST_ADDRESS VLAN PORT client|server lossless|lossy
 *   nic_peer SCENARIO CAPTURE OWN_ADDRESS GUEST_ADDRESS VLAN PORT rping PINGS
 */
#include <arpa/inet.h>
#include <string.h>

#include "dpdk/live.h"
#include "exercise.h"
#include "fiber.h"
#include "host/capture.h"
#include "host/outputs.h"
#include "host/plugin.h"
#include "host/signals.h"
#include "nic_endpoint.h"
#include "scenario/document.h"
#include "telemetry/result.h"

enum argument {
    SCENARIO = 1,
    CAPTURE,
    OWN_ADDRESS,
    GUEST_ADDRESS,
    VLAN,
    PORT,
    ROLE,
    DETAIL,
    ARGUMENTS,
};

static char **arguments;
static unsigned operations;

static uint16_t number(enum argument which)
{
    return (uint16_t)strtoul(arguments[which], NULL, 10);
}

static void play(void)
{
    /* The body reaches its first wait, and so listens, before any frame is read. */
    fputs("rocelab: forwarding\n", stderr);
    if (strcmp(arguments[ROLE], "rping") == 0)
        serve_rping(number(DETAIL), number(PORT));
    else
        operations = exercise(arguments[ROLE], arguments[DETAIL], number(PORT));
    fputs("nic_peer: done\n", stderr);
}

static struct path path_to_guest(const struct scenario *scenario)
{
    struct path path = {.mac = scenario->hosts[0].mac,
                        .ipv6 = strchr(arguments[OWN_ADDRESS], ':'),
                        .tagged = number(VLAN),
                        .vlan = number(VLAN),
                        .tos = TRAFFIC_CLASS};
    int family = path.ipv6 ? AF_INET6 : AF_INET;
    EXPECT(inet_pton(family, arguments[OWN_ADDRESS], path.source.bytes) == 1 &&
               inet_pton(family, arguments[GUEST_ADDRESS], path.destination.bytes) == 1,
           "give two addresses of one family");
    return path;
}

int main(int count, char **words)
{
    static struct scenario scenario;
    static struct fabric fabric;
    static const char *const links[] = {"h1->s0", "h0->s0"};
    struct problem problem = {""};
    struct outputs outputs = {0};
    struct capture capture;
    struct output *file;
    static struct lab lab;
    json_t *warnings = json_array();
    struct live *live = live_create();
    EXPECT(count == ARGUMENTS, "the top of this file gives the arguments");
    arguments = words;
    signals_catch();
    json_t *document =
        document_parse("scenario", words[SCENARIO], strlen(words[SCENARIO]), &problem);
    bool failed = !document || scenario_read(&scenario, document, &machine_loaders, &problem) ||
                  fabric_build(&fabric, &scenario, IN_STEP, &problem) ||
                  !lab_init(&lab, &fabric, (struct lab_options){.warnings = warnings}) ||
                  capture_prepare(&capture, &fabric, &(struct capture_plan){links, COUNT_OF(links)},
                                  &problem) ||
                  !(file = outputs_open(&outputs, words[CAPTURE], &problem)) ||
                  capture_use_file(&capture, file, false, &problem);
    EXPECT(live && !failed, "%s", problem.text);
    live_expect(live, &fabric);
    EXPECT(live_bind(live, &fabric, &lab, &problem) == 0, "%s", problem.text);
    live_begin(live, warnings);

    struct path path = path_to_guest(&scenario);
    outputs_begin(&outputs);
    capture_start(&capture);
    nic_endpoint_start(&fabric.hosts[1].modelled->nic, &path);
    fiber_start(&fabric.shards[0], play);
    live_run(live, NULL);

    capture_stop(&capture);
    bool written = capture_close(&capture, warnings);
    json_t *result = result_build(&fabric, warnings);
    json_object_set_new(result, "operations", json_integer(operations));
    json_dumpf(result, stdout, 0);
    nic_endpoint_stop();
    live_unbind(live);
    fabric_release(&fabric);
    live_close(live);
    return written ? EXIT_SUCCESS : EXIT_FAILURE;
}
