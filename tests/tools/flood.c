/*
 * Plays h1, which sends as fast as its port takes frames, and h0, which counts what arrives.
 *
 *   flood LENGTH SECONDS PORT_OF_H0 PORT_OF_H1    each is memif:SOCKET or vhost:SOCKET
 *
 * Prints "sending" once connected, and at the end one line of JSON. The frames a second leave out
 * the spells in which it was stopped. The bits a second are by the wall clock, from one arrival to
 * another, and count what a frame takes on the wire. Their median over slices of 10 ms leaves out
 * the moments in which the machine stood still.
 */
#include "client.h"
#include "traffic.h"

enum {
    SLICE_NANOSECONDS = 10000000,
    MOST_SLICES = 1 << 14,
    TURNS_BETWEEN_LOOKS = 256 /* at the processor time, which takes a system call */
};

struct tally {
    long frames, bytes;
    int64_t last_arrival;
};

static struct {
    struct tally start;
    double rates[MOST_SLICES];
    size_t count;
} slices;

static double bits_per_second(const struct tally *from, const struct tally *to)
{
    return (double)(to->bytes - from->bytes) * 8e9 /
           (double)(to->last_arrival - from->last_arrival);
}

static void cut_slice(const struct tally *tally)
{
    if (tally->last_arrival - slices.start.last_arrival < SLICE_NANOSECONDS)
        return;
    if (slices.start.frames && slices.count < MOST_SLICES)
        slices.rates[slices.count++] = bits_per_second(&slices.start, tally);
    slices.start = *tally;
}

static int by_rate(const void *left, const void *right)
{
    double a = *(const double *)left;
    double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void receive(const struct client *client, struct tally *tally)
{
    struct rte_mbuf *frames[CLIENT_BURST];
    uint16_t count;
    long before = tally->frames;
    do {
        count = rte_eth_rx_burst(client->host, 0, frames, CLIENT_BURST);
        for (uint16_t i = 0; i < count; i++) {
            if (frames[i]->pkt_len != client->length)
                continue; /* a pause */
            tally->frames++;
            tally->bytes += wire_bytes(frames[i]->pkt_len);
        }
        rte_pktmbuf_free_bulk(frames, count);
    } while (count == CLIENT_BURST);
    if (tally->frames != before)
        tally->last_arrival = nanoseconds_now();
}

/* Returns the seconds that it took. */
static double exchange(struct client *clients, double seconds, struct tally *tally)
{
    int64_t start = client_nanoseconds_run();
    double taken = 0;
    while (taken < seconds) {
        for (unsigned turn = 0; turn < TURNS_BETWEEN_LOOKS; turn++) {
            client_send(&clients[1], CLIENT_BURST);
            receive(&clients[1], &(struct tally){0});
            receive(&clients[0], tally);
            cut_slice(tally);
        }
        taken = (double)(client_nanoseconds_run() - start) / 1e9;
    }
    return taken;
}

int main(int count, char **arguments)
{
    static struct client clients[2];
    if (count != 5)
        refuse("usage: see the head of flood.c");
    clients_start(2);
    for (uint16_t host = 0; host < 2; host++)
        client_connect(&clients[host], host, arguments[3 + host],
                       (uint32_t)number_from(arguments[1]));
    clients_say_sending();

    struct tally tally = {0};
    exchange(clients, 0.1, &tally);
    struct tally warm = tally;
    double seconds = exchange(clients, number_from(arguments[2]), &tally);
    if (!warm.frames || tally.frames == warm.frames)
        refuse("no frame arrived");
    qsort(slices.rates, slices.count, sizeof(*slices.rates), by_rate);
    printf("{\"frames_per_second\": %.0f, \"bits_per_second\": %.0f, \"median_of_slices\": %.0f}\n",
           (double)(tally.frames - warm.frames) / seconds, bits_per_second(&warm, &tally),
           slices.rates[slices.count / 2]);
    clients_leave();
}
