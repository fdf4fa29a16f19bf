/* All that one run reads frames from or records into. A zeroed one may be released. */
#pragma once

#include "experiment.h"
#include "host/capture.h"
#include "host/hpcc_files.h"
#include "host/pcap_host.h"
#include "host/series_files.h"
#include "report/recording.h"

struct run_files {
    struct outputs outputs;
    struct pcap_hosts pcap_hosts;
    struct capture capture;
    struct series_files series;
    struct hpcc_files hpcc;
    struct recorder recorder;
    bool is_recorded; /* for a report */
};

/* No file that exists is changed by this. */
int run_files_open(struct run_files *files, const struct experiment *experiment,
                   struct fabric *fabric, struct problem *problem);

/* Once nothing else can keep the run from starting. */
void run_files_start(struct run_files *files);

/* False, with warnings, unless all were written in full. */
bool run_files_close(struct run_files *files, json_t *warnings);

/* Before the fabric is. Files that were not closed are thrown away. */
void run_files_release(struct run_files *files);
