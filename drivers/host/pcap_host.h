/* Hosts that replay one capture and record another. They work under both clocks. */
#pragma once

#include <pcap/pcap.h>

#include "fabric/fabric.h"
#include "host/outputs.h"

struct pcap_hosts {
    struct pcap_host *hosts;
    uint32_t count;
};

/* An Ethernet capture, pcap or pcapng, with nanosecond timestamps. */
pcap_t *pcap_open_ethernet(const char *path, struct problem *problem);

/* Close them even after a failure. */
int pcap_hosts_open(struct pcap_hosts *hosts, struct fabric *fabric, struct outputs *outputs,
                    struct problem *problem);

/* After outputs_begin, and once the fabric has its byte store. */
void pcap_hosts_start(struct pcap_hosts *hosts);

/* False if a file could not be written in full. */
bool pcap_hosts_close(struct pcap_hosts *hosts, json_t *warnings);
