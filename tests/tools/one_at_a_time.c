/*
 * Plays h1, which sends one frame, and h0, which waits for it; over and over.
 *
 *   one_at_a_time LENGTH SECONDS PORT_OF_H0 PORT_OF_H1    each is memif:SOCKET or vhost:SOCKET
 *
 * Prints "sending" once connected, and at the end one line of JSON: how long the frames took, this
 * client's own sending and receiving included.
 */
#include "client.h"
#include "traffic.h"

enum {
    MOST_SAMPLES = 1 << 22,
    SAMPLES_BETWEEN_LOOKS = 1024, /* at the processor time, which takes a system call */
    /* Long enough for the switch to fall idle, and uneven, so as not to keep step with its loop. */
    LEAST_REST_NANOSECONDS = 3000,
    REST_RANGE_NANOSECONDS = 2000,
    GREETING_NANOSECONDS = 50000000,
    PATIENCE_POLLS = 1 << 28,
};

static int64_t time_one_frame(struct client *clients)
{
    struct rte_mbuf *frames[CLIENT_BURST];
    uint16_t count = 0;
    int64_t start = nanoseconds_now();
    client_send(&clients[1], 1);
    for (long polls = 0; !count && polls < PATIENCE_POLLS; polls++)
        count = rte_eth_rx_burst(clients[0].host, 0, frames, CLIENT_BURST);
    int64_t taken = nanoseconds_now() - start;
    if (count != 1 || frames[0]->pkt_len != clients[0].length)
        refuse("the frame did not arrive, or another did");
    rte_pktmbuf_free(frames[0]);
    return taken;
}

/* Returns how many frames arrived. */
static unsigned discard_for(const struct client *client, int64_t nanoseconds)
{
    struct rte_mbuf *frames[CLIENT_BURST];
    unsigned arrived = 0;
    for (int64_t end = nanoseconds_now() + nanoseconds; nanoseconds_now() < end;) {
        uint16_t count = rte_eth_rx_burst(client->host, 0, frames, CLIENT_BURST);
        rte_pktmbuf_free_bulk(frames, count);
        arrived += count;
    }
    return arrived;
}

/* A switch may lose frames until it has noticed that its ports are up. */
static void await_forwarding(struct client *clients)
{
    for (int tries = 0; !discard_for(&clients[0], GREETING_NANOSECONDS); tries++) {
        if (tries == 100)
            refuse("no frame arrived");
        client_send(&clients[1], 1);
    }
    while (discard_for(&clients[0], GREETING_NANOSECONDS))
        continue;
}

static void rest(unsigned *seed)
{
    int64_t end =
        nanoseconds_now() + LEAST_REST_NANOSECONDS + rand_r(seed) % REST_RANGE_NANOSECONDS;
    while (nanoseconds_now() < end)
        continue;
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

int main(int count, char **arguments)
{
    static struct client clients[2];
    static int64_t samples[MOST_SAMPLES];
    if (count != 5)
        refuse("usage: see the head of one_at_a_time.c");
    clients_start(2);
    for (uint16_t host = 0; host < 2; host++)
        client_connect(&clients[host], host, arguments[3 + host],
                       (uint32_t)number_from(arguments[1]));
    await_forwarding(clients);
    clients_say_sending();

    unsigned seed = 1;
    size_t taken = 0;
    int64_t end = client_nanoseconds_run() + (int64_t)(number_from(arguments[2]) * 1e9);
    do {
        for (unsigned i = 0; i < SAMPLES_BETWEEN_LOOKS; i++) {
            rest(&seed);
            samples[taken++] = time_one_frame(clients);
        }
    } while (taken < MOST_SAMPLES && client_nanoseconds_run() < end);
    qsort(samples, taken, sizeof(*samples), ascending);
    printf("{\"frames\": %zu, \"median_ns\": %ld, \"p999_ns\": %ld}\n", taken, samples[taken / 2],
           samples[taken * 999 / 1000]);
    clients_leave();
}
