/*
 * Writes a capture of what host FROM sends to host TO, when each WRITEs to the other on many queue
 * pairs: messages of three to eight packets, an ACK for each of the other's, and no pattern in
 * which queue pair comes next.
 *
 *   mixed_flows FILE.pcap FROM TO PATH_MTU QUEUE_PAIRS
 */
#include <pcap/pcap.h>

#include "traffic.h"

enum {
    MOST_QUEUE_PAIRS = 1024,
    MESSAGES = 2, /* of each queue pair */
    FIRST_QUEUE_PAIR = 17,
    NO_CREDIT_LIMIT = 0x1f, /* an ACK's syndrome */
};

struct flow {
    unsigned number, packets; /* of a message */
    unsigned sent;            /* ACKs too */
};

static void describe_next(struct flow *flow, uint32_t mtu, struct headers *headers)
{
    unsigned message = flow->sent / (flow->packets + 1);
    unsigned place = flow->sent++ % (flow->packets + 1);
    struct roce_header *roce = &headers->roce;
    headers->ip.source_port += flow->number;
    headers->payload_length = (uint16_t)mtu;
    roce->queue_pair = FIRST_QUEUE_PAIR + flow->number;
    roce->psn = flow->number * 4099 + message * flow->packets + place;
    if (place == 0) {
        roce->opcode = OPCODE_WRITE_FIRST;
        roce->dma_length = flow->packets * mtu;
    } else if (place == flow->packets - 1) {
        roce->opcode = OPCODE_WRITE_LAST;
        roce->ack_request = BTH_ACK_REQUEST;
    } else if (place == flow->packets) {
        roce->opcode = OPCODE_ACKNOWLEDGE;
        roce->psn--;
        roce->syndrome = NO_CREDIT_LIMIT;
        roce->msn = message + 1;
        headers->payload_length = 0;
    }
}

int main(int count, char **arguments)
{
    static struct flow flows[MOST_QUEUE_PAIRS];
    static uint8_t bytes[FRAME_MAX_BYTES];
    if (count != 6)
        refuse("usage: see the head of mixed_flows.c");
    unsigned from = (unsigned)number_from(arguments[2]);
    unsigned to = (unsigned)number_from(arguments[3]);
    uint32_t mtu = (uint32_t)number_from(arguments[4]);
    unsigned left = (unsigned)number_from(arguments[5]);
    if (mtu > LARGEST_PATH_MTU || left > MOST_QUEUE_PAIRS)
        refuse("the path MTU may be 4096 at most, and the queue pairs 1024");
    for (unsigned i = 0; i < left; i++)
        flows[i] = (struct flow){.number = i, .packets = 3 + i % 6};

    pcap_t *format = pcap_open_dead(DLT_EN10MB, UINT16_MAX);
    pcap_dumper_t *file = pcap_dump_open(format, arguments[1]);
    if (!file)
        give_up(arguments[1]);
    for (unsigned seed = from; left;) {
        struct flow *flow = &flows[(unsigned)rand_r(&seed) % left];
        struct headers headers = write_headers(from, to);
        describe_next(flow, mtu, &headers);
        uint32_t length = wire_lay_out(&headers);
        wire_build(&headers, NULL, bytes, length);
        pcap_dump((u_char *)file, &(struct pcap_pkthdr){.caplen = length, .len = length}, bytes);
        if (flow->sent == MESSAGES * (flow->packets + 1))
            *flow = flows[--left];
    }
    pcap_dump_close(file);
    pcap_close(format);
    return 0;
}
