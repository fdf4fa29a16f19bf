/* Writes pcapng. libpcap does not, and rte_pcapng takes only mbufs stamped by its own clock. */
#pragma once

#include <stdint.h>
#include <stdio.h>

struct pcapng_packet {
    uint32_t interface, length;
    uint64_t nanoseconds;
    const uint8_t *bytes;
    const char *comment; /* or NULL */
};

void pcapng_write_section(FILE *file);

/* Ethernet, with stamps in nanoseconds. Interfaces are numbered in the order of these calls. */
void pcapng_write_interface(FILE *file, const char *name, uint64_t rate);

void pcapng_write_packet(FILE *file, const struct pcapng_packet *packet);
