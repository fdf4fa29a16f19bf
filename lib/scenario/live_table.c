#include "scenario/declare.h"

/* clang-format off */
#define OWNER struct live_settings
const struct setting live_table[] = {
    CHOICE("polling", polling, Q("adaptive"), "`adaptive` sleeps when idle; `busy` never does.",
           WORDS("adaptive", "busy")),
    CHOICE("programs", programs, Q("idle"), "The priority of programs on hosts. `idle` ones cannot "
           "hold up the worker, but any other busy process holds them up.", WORDS("idle", "normal")),
    DELAY("late_limit", late_limit, Q("auto"), "The lateness that a faithful run may show; `auto` "
          "is the time of 1 MB on the fastest link, at most 10 ms.", .min = 1, .automatic = "auto"),
    COUNT("ring", ring, "4096", "Frames in the kernel's receive ring of each af_packet or tap "
          "port.", .min = 64, .max = 262144),
    COUNT("frames", frames, Q("auto"), "Packet buffers; `auto` covers the fabric's buffers, links "
          "and edges, within 300 MB.", .min = 1024, .max = 1e8, .automatic = "auto"),
    FLAG("hugepages", hugepages, "false", "Take packet buffers from hugepages."),
    FLAG("mirror_link", mirror_link, "false", "With two ports, when one loses its carrier, take the "
         "other's until it is back. `--wire` turns it on for two ports."),
    FLAG("telemetry", telemetry, "false", "Open [DPDK's telemetry socket](watching.md#dpdk-telemetry)."),
    TEXT("eal", eal, Q(""), "Further DPDK EAL arguments, such as `-l 3` to pin the worker."),
    {0},
};
#undef OWNER
/* clang-format on */
