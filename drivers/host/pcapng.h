/* Writes pcapng. libpcap does not, and rte_pcapng takes only mbufs stamped by its own clock. */
#pragma once

#include <stdint.h>
#include <stdio.h>

enum {
    PCAPNG_BLOCK_SECTION = 0x0a0d0d0a,
    PCAPNG_BLOCK_INTERFACE = 1,
    PCAPNG_BLOCK_OLD_PACKET = 2,
    PCAPNG_BLOCK_SIMPLE_PACKET = 3,
    PCAPNG_BLOCK_PACKET = 6,
    PCAPNG_BYTE_ORDER_MAGIC = 0x1a2b3c4d,
    PCAPNG_OPTION_COMMENT = 1,
    PCAPNG_OPTION_NAME = 2,
    PCAPNG_OPTION_SPEED = 8,
    PCAPNG_OPTION_RESOLUTION = 9,
    PCAPNG_OPTION_TIME_OFFSET = 14,
};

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
