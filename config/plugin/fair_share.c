/*
 * A congestion controller to start your own from, in the manner of RCP: each port works out one
 * rate for all its flows, and a sender takes the lowest on its path.
 *
 *   cc -shared -fPIC -O2 -I lib/include config/plugin/fair_share.c -o fair_share.so
 *   rocelab sim config/incast.json --set nic.cc=plugin --set nic.plugin.path=fair_share.so
 *
 * With rocelab installed, put $(pkg-config --cflags rocelab) in place of -I lib/include.
 */
#include <rocelab/cc.h>

enum {
    TARGET,
    INTERVAL,
    RECEIVER_LIMIT,
};

static const struct rocelab_setting settings[] = {
    {"target", ROCELAB_SHARE, "0.95", 0.1, 1, "The use of a port to aim at."},
    {"interval", ROCELAB_TIME, "20us", 1e6, 1e12, "How often a port works out its rate."},
    {"receiver_limit", ROCELAB_RATE, "10T", 1e3, 1e13, "The most that a receiver allows a flow."},
    {0},
};

struct port {
    double rate; /* for each flow */
    int64_t since, sent_bytes, queue_bytes;
};

struct flow {
    const double *settings;
    double offered_bps;
};

/* In a switch. */
static void hop(void *state, const double *given, const struct rocelab_departure *departure,
                uint64_t *note, int64_t now)
{
    struct port *port = state;
    double span = (double)(now - port->since);
    double line = (double)departure->rate;
    if (port->rate == 0) {
        *port = (struct port){line, now, departure->sent_bytes, departure->queue_bytes};
    } else if (span >= given[INTERVAL]) {
        /* What came in, and an eighth of the queue, so that it drains. */
        double bytes = (double)(departure->sent_bytes - port->sent_bytes) +
                       (double)departure->queue_bytes * 9 / 8 - (double)port->queue_bytes;
        double change =
            given[TARGET] * line / rocelab_rate_of(rocelab_between(1, bytes, 1e18), span);
        double rate = port->rate * (1 + rocelab_between(0, change, 1.5)) / 2;
        *port = (struct port){rocelab_between(line / 1000, rate, line), now, departure->sent_bytes,
                              departure->queue_bytes};
    }
    if (!*note || (double)*note > port->rate)
        *note = (uint64_t)port->rate;
}

/* In the receiver. */
static void arrived(void *state, const struct rocelab_arrival *arrival, uint64_t *note, int64_t now)
{
    double most = ((const struct flow *)state)->settings[RECEIVER_LIMIT];
    (void)arrival, (void)now;
    if ((double)*note > most)
        *note = (uint64_t)most;
}

/* These two in the sender. */
static void start(void *state, const struct rocelab_connection *connection,
                  struct rocelab_limits *limits)
{
    *(struct flow *)state = (struct flow){connection->settings, (double)limits->rate};
}

static void acknowledged(void *state, struct rocelab_limits *limits, const struct rocelab_ack *ack,
                         int64_t now)
{
    (void)now;
    if (!ack->note || !*ack->note)
        return;
    limits->rate = (int64_t)*ack->note;
    ((struct flow *)state)->offered_bps = (double)*ack->note;
}

static const struct rocelab_variable variables[] = {
    {"offered_bps", offsetof(struct flow, offered_bps)},
    {0},
};

static const struct rocelab_cc fair_share = {
    .version = ROCELAB_CC_VERSION,
    .wants = ROCELAB_WANTS_NOTE,
    .ack_every = 1,
    .state_bytes = sizeof(struct flow),
    .port_state_bytes = sizeof(struct port),
    .settings = settings,
    .variables = variables,
    .start = start,
    .acknowledged = acknowledged,
    .arrived = arrived,
    .hop = hop,
};

ROCELAB_CC_EXPORT(fair_share)
