#include "client.h"

#include <rte_bus_vdev.h>
#include <unistd.h>

#include "dpdk/eal.h"
#include "traffic.h"
#include "wire/bigendian.h"

enum {
    RING = 1024,
    CACHED = 128,
    BUFFERS = RING + 4 * CACHED, /* of a pool */
    MEGABYTES_PER_HOST = 64,
    PSN_OFFSET = 50, /* with the byte before it, which is zero */
};

void clients_start(unsigned hosts)
{
    struct problem problem;
    char memory[32];
    snprintf(memory, sizeof(memory), "-m %u", hosts * MEGABYTES_PER_HOST);
    if (eal_start(&(struct live_settings){.eal = memory}, 0, 1, &problem))
        refuse(problem.text);
}

/* In the EAL's memory, which is what a vhost server is given. */
static struct rte_mempool *new_pool(const struct client *client, const char *purpose)
{
    char name[RTE_MEMPOOL_NAMESIZE];
    snprintf(name, sizeof(name), "%s%u", purpose, client->host);
    struct rte_mempool *pool = rte_pktmbuf_pool_create(
        name, BUFFERS, CACHED, 0,
        (uint16_t)(2 * RTE_PKTMBUF_HEADROOM + RTE_MAX(client->length, 2048U)), SOCKET_ID_ANY);
    if (!pool)
        refuse("there is no memory for packet buffers");
    return pool;
}

static uint32_t icrc_with(const struct client *client, uint8_t *bytes, uint32_t psn)
{
    struct headers headers;
    store32(bytes + PSN_OFFSET, psn);
    wire_parse(bytes, client->length, &headers);
    wire_store_icrc(&headers, bytes);
    return load32(bytes + client->length - ICRC_BYTES);
}

static void prepare_frames(struct client *client)
{
    static uint8_t bytes[FRAME_MAX_BYTES];
    struct rte_mbuf *frames[BUFFERS];
    build_write(bytes, client->length, client->host, 0, 0);
    client->icrc = icrc_with(client, bytes, 0);
    for (unsigned byte = 0; byte < 3; byte++)
        for (uint32_t value = 0; value < 256; value++)
            client->icrc_change[byte][value] =
                icrc_with(client, bytes, value << (8 * byte)) ^ client->icrc;
    client->frames = new_pool(client, "sent");
    if (rte_pktmbuf_alloc_bulk(client->frames, frames, BUFFERS))
        refuse("there is no memory for packet buffers");
    for (unsigned i = 0; i < BUFFERS; i++)
        memcpy(rte_pktmbuf_mtod(frames[i], void *), bytes, client->length);
    rte_pktmbuf_free_bulk(frames, BUFFERS);
}

static int make_device(const struct client *client, const char *port)
{
    char name[32];
    char arguments[256];
    const char *socket = strchr(port, ':');
    if (!socket++)
        refuse("a port is memif:SOCKET or vhost:SOCKET");
    if (strncmp(port, "vhost:", (size_t)(socket - port)) == 0) {
        snprintf(name, sizeof(name), "net_virtio_user%u", client->host);
        snprintf(arguments, sizeof(arguments), "queue_size=%u,path=%s", RING, socket);
    } else {
        snprintf(name, sizeof(name), "net_memif%u", client->host);
        snprintf(arguments, sizeof(arguments), "role=client,socket-abstract=no,bsize=%u,socket=%s",
                 rte_align32pow2(RTE_MAX(client->length, 2048U)), socket);
    }
    return rte_vdev_init(name, arguments);
}

void client_connect(struct client *client, uint16_t host, const char *port, uint32_t length)
{
    struct rte_eth_link link = {0};
    *client = (struct client){.host = host, .length = length};
    client->pool = new_pool(client, "received");
    prepare_frames(client);
    if (make_device(client, port) || rte_eth_dev_configure(host, 1, 1, &(struct rte_eth_conf){0}) ||
        rte_eth_rx_queue_setup(host, 0, RING, 0, NULL, client->pool) ||
        rte_eth_tx_queue_setup(host, 0, RING, 0, NULL) || rte_eth_dev_start(host))
        give_up(port);
    for (int tries = 0; !link.link_status; tries++) {
        if (tries == 3000 || rte_eth_link_get_nowait(host, &link))
            give_up(port);
        usleep(10000);
    }
}

unsigned client_send(struct client *client, unsigned count)
{
    struct rte_mbuf *frames[CLIENT_BURST];
    if (rte_pktmbuf_alloc_bulk(client->frames, frames, count))
        refuse("the port keeps more frames than its ring holds");
    for (unsigned i = 0; i < count; i++) {
        uint8_t *bytes = rte_pktmbuf_mtod(frames[i], uint8_t *);
        uint32_t psn = (client->psn + i) & PSN_MASK;
        frames[i]->pkt_len = frames[i]->data_len = (uint16_t)client->length;
        store32(bytes + PSN_OFFSET, psn);
        store32(bytes + client->length - ICRC_BYTES,
                client->icrc ^ client->icrc_change[0][psn & 0xff] ^
                    client->icrc_change[1][(psn >> 8) & 0xff] ^ client->icrc_change[2][psn >> 16]);
    }
    unsigned sent = rte_eth_tx_burst(client->host, 0, frames, (uint16_t)count);
    rte_pktmbuf_free_bulk(frames + sent, count - sent);
    client->psn += sent;
    return sent;
}

int64_t client_nanoseconds_run(void)
{
    return clock_nanoseconds(CLOCK_THREAD_CPUTIME_ID);
}

void clients_say_sending(void)
{
    puts("sending");
    fflush(stdout);
}

void clients_leave(void)
{
    fflush(stdout);
    _exit(0);
}
