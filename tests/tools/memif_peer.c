/*
 * Plays hosts h0, h1… as memif clients: all the others send RoCE frames to h0.
 *
 *   memif_peer LENGTH BITS_PER_SECOND SECONDS SOCKET SOCKET...    a rate of 0 is flat out
 *
 * Prints "sending" once connected, and at the end one line of JSON. Frames are checked on arrival.
 */
#include <unistd.h>

#include "client.h"
#include "traffic.h"
#include "wire/bigendian.h"

enum {
    MOST_HOSTS = 8
};

struct peer {
    struct client clients[MOST_HOSTS];
    uint16_t hosts;
    uint32_t length;
    int64_t gap; /* zero when flat out */
    int64_t due[MOST_HOSTS];
    long sent, received, damaged, pauses;
};

static void send_due(struct peer *peer, uint16_t host)
{
    if (nanoseconds_now() < peer->due[host])
        return;
    peer->sent += client_send(&peer->clients[host], peer->gap ? 1 : CLIENT_BURST);
    peer->due[host] = nanoseconds_now() + peer->gap;
}

/* True if more may be waiting. */
static bool receive(struct peer *peer, uint16_t host)
{
    struct rte_mbuf *frames[CLIENT_BURST];
    uint16_t count = rte_eth_rx_burst(host, 0, frames, CLIENT_BURST);
    for (uint16_t i = 0; i < count; i++) {
        const uint8_t *bytes = rte_pktmbuf_mtod(frames[i], uint8_t *);
        struct headers headers;
        if (load16(bytes + 12) == ETHERTYPE_IS_MAC_CONTROL)
            peer->pauses++;
        else if (host == 0 && frames[i]->pkt_len == peer->length &&
                 wire_parse(bytes, peer->length, &headers) && (headers.layers & LAYER_ROCE) &&
                 wire_icrc_is_valid(&headers, bytes))
            peer->received++;
        else
            peer->damaged++;
    }
    rte_pktmbuf_free_bulk(frames, count);
    return count == CLIENT_BURST;
}

static void exchange(struct peer *peer, int64_t end)
{
    while (nanoseconds_now() < end) {
        for (uint16_t host = 0; host < peer->hosts; host++) {
            if (host)
                send_due(peer, host);
            while (receive(peer, host))
                continue;
        }
    }
}

/* Until all has come, or nothing has for three seconds. */
static void await_stragglers(struct peer *peer)
{
    for (int quiet = 0; peer->received < peer->sent && quiet < 30000; quiet++) {
        long before = peer->received;
        for (uint16_t host = 0; host < peer->hosts; host++)
            receive(peer, host);
        if (peer->received != before)
            quiet = 0;
        else
            usleep(50);
    }
}

int main(int count, char **arguments)
{
    static struct peer peer;
    if (count < 6 || count > 4 + MOST_HOSTS)
        refuse("usage: see the head of memif_peer.c");
    clients_start((unsigned)count - 4);
    double rate = number_from(arguments[2]);
    peer.length = (uint32_t)number_from(arguments[1]);
    peer.gap = rate > 0 ? nanoseconds_between(peer.length, rate) : 0;
    for (; peer.hosts < count - 4; peer.hosts++) {
        char port[256];
        snprintf(port, sizeof(port), "memif:%s", arguments[4 + peer.hosts]);
        client_connect(&peer.clients[peer.hosts], peer.hosts, port, peer.length);
    }
    clients_say_sending();

    exchange(&peer, nanoseconds_now() + (int64_t)(number_from(arguments[3]) * 1e9));
    if (peer.gap)
        await_stragglers(&peer);
    printf("{\"sent\": %ld, \"received\": %ld, \"damaged\": %ld, \"pauses\": %ld}\n", peer.sent,
           peer.received, peer.damaged, peer.pauses);
    clients_leave();
}
