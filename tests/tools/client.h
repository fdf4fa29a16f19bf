/* A host that is a DPDK client of a switch's memif or vhost port, and sends RoCE frames to h0. */
#pragma once

#include <rte_ethdev.h>

enum {
    CLIENT_BURST = 64
};

struct client {
    uint16_t host; /* and its DPDK port */
    uint32_t length, psn;
    struct rte_mempool *pool;
    struct rte_mempool *frames;   /* built beforehand, so that the client is not the limit */
    uint32_t icrc_change[3][256]; /* that each byte of the PSN makes, since a CRC is linear */
    uint32_t icrc;                /* with PSN 0 */
};

/* Starts DPDK, for so many hosts. */
void clients_start(unsigned hosts);

/* In the order of hosts, from 0. `port` is memif:SOCKET or vhost:SOCKET. */
void client_connect(struct client *client, uint16_t host, const char *port, uint32_t length);

/* Offers up to CLIENT_BURST frames. Returns how many the port took. */
unsigned client_send(struct client *client, unsigned count);

/* Of this thread. It never sleeps, so this leaves out only the spells in which it was stopped. */
int64_t client_nanoseconds_run(void);

/* Tells whoever started us. */
void clients_say_sending(void);

/* Without a goodbye, as a host that crashed would. */
_Noreturn void clients_leave(void);
