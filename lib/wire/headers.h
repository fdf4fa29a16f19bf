/* The parsed form of a frame's headers, in host byte order. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    PRIORITIES = 8,
    ALL_PRIORITIES = 0xff,

    ETHERNET_HEADER_BYTES = 14,
    ETHERNET_MIN_BYTES = 60, /* without FCS, like every frame length here */
    ETHERNET_FCS_BYTES = 4,
    ETHERNET_GAP_BYTES = 20, /* preamble, start delimiter and inter-frame gap */
    FRAME_MAX_BYTES = 16000,
    VLAN_TAG_BYTES = 4,
    IPV4_HEADER_BYTES = 20,
    IPV6_HEADER_BYTES = 40,
    UDP_HEADER_BYTES = 8,
    BTH_BYTES = 12,
    ICRC_BYTES = 4,
    USUAL_BTH_OFFSET = ETHERNET_HEADER_BYTES + IPV4_HEADER_BYTES + UDP_HEADER_BYTES,

    ETHERTYPE_IS_IPV4 = 0x0800,
    ETHERTYPE_IS_VLAN = 0x8100,
    ETHERTYPE_IS_SERVICE_VLAN = 0x88a8,
    ETHERTYPE_IS_IPV6 = 0x86dd,
    ETHERTYPE_IS_MAC_CONTROL = 0x8808,
    ETHERTYPE_IS_ROCE_V1 = 0x8915,
    MAC_CONTROL_PAUSE = 0x0001,
    MAC_CONTROL_PFC = 0x0101,
    MAC_CONTROL_CREDIT = 0x524c, /* ours */
    IP_PROTOCOL_UDP = 17,
    ROCE_UDP_PORT = 4791,

    PAUSE_QUANTUM_BYTES = 64, /* 512 bit times */
    PAUSE_MAX_QUANTA = 65535,
    PSN_MASK = 0xffffff,
    /* No window is this wide, so such a jump means that a queue pair's number was reused. */
    NEW_CONNECTION_DISTANCE = 1 << 20,
    SMALLEST_PATH_MTU = 256,
    LARGEST_PATH_MTU = 4096,

    IPV4_DONT_FRAGMENT = 0x4000,
    FIRST_EPHEMERAL_PORT = 0xc000,
    DEFAULT_PARTITION_KEY = 0xffff,
    BTH_SOLICITED = 0x80, /* in `flags` */
    BTH_VERSION_MASK = 0x0f,
    BTH_BECN = 0x40,      /* in `congestion` */
    BTH_TRIMMABLE = 0x01, /* these two likewise; they are ours, in bits that InfiniBand reserves */
    BTH_TRIMMED = 0x02,
    BTH_ACK_REQUEST = 0x80, /* in `ack_request` */
};

enum ecn_codepoint {
    ECN_NOT_ECT = 0,
    ECN_ECT0 = 2,
    ECN_CE = 3,
    ECN_MASK = 3,
};

enum header_layer {
    LAYER_VLAN = 1 << 0,
    LAYER_IPV4 = 1 << 1,
    LAYER_IPV6 = 1 << 2,
    LAYER_ROCE = 1 << 3,
    LAYER_PAUSE = 1 << 4,
    LAYER_ROCE_V1 = 1 << 5, /* recognised, and no more */
    LAYER_CREDIT = 1 << 6,  /* with LAYER_PAUSE, since it too stays on its link */
    LAYER_IP = LAYER_IPV4 | LAYER_IPV6,
};

/* An 802.1Qbb frame. An 802.3x pause reads as the same time for every priority. */
struct pause {
    uint16_t quanta[PRIORITIES]; /* zero resumes */
    uint8_t priorities;          /* which of `quanta` count */
};

struct link_credit {
    uint32_t total; /* that may have been sent; in a query, that has been */
    uint8_t priority;
    bool is_query;
};

/* Where a pause began. The model passes it along with the frame; it is not on the wire. */
struct pause_cause {
    uint32_t root;  /* a port, by its direction */
    uint8_t origin; /* enum pause_origin */
    uint8_t priority, depth;
};

/* The same time for each of some priorities. */
static inline struct pause pause_for(unsigned priorities, uint16_t quanta)
{
    struct pause pause = {.priorities = (uint8_t)priorities};
    for (unsigned priority = 0; priority < PRIORITIES; priority++)
        pause.quanta[priority] = quanta;
    return pause;
}

struct ip_address {
    uint8_t bytes[16]; /* IPv4 in the first four, the rest zero */
};

struct ip_header {
    struct ip_address source, destination;
    union {
        uint32_t flow_label; /* IPv6 */
        struct {
            uint16_t id, fragment; /* IPv4; the ICRC covers both */
        };
    };
    uint16_t source_port, destination_port; /* UDP and TCP; otherwise zero */
};

/* The BTH, then the extension headers. Only those that the opcode carries hold a value. */
struct roce_header {
    uint8_t opcode;
    uint8_t flags;      /* solicited event, migration, pad count, version */
    uint8_t congestion; /* FECN, BECN */
    uint8_t ack_request;
    uint32_t queue_pair, psn;
    uint16_t partition_key;
    uint8_t syndrome;
    bool was_duplicate : 1; /* in a report: the latest packet had come before */
    bool was_trimmed : 1;   /* or it came without its payload */
    bool lacks_icrc : 1;    /* not on the wire: see frame_wrap */
    uint32_t msn;
    union {
        uint32_t immediate; /* or the key to invalidate */
        uint32_t token;     /* of a probe, and of the report that answers it */
    };
    union {
        uint32_t key;            /* R_Key, or a datagram's Q_Key */
        uint32_t receive_number; /* in a placement */
        uint32_t latest_psn;     /* in a report */
    };
    union {
        uint32_t dma_length;
        uint32_t source_queue_pair;
        uint32_t message_offset; /* in a placement */
    };
    union {
        uint64_t address;
        uint64_t arrived; /* in a report: bit n is for latest_psn - n */
    };
    union {
        struct {
            uint64_t operand; /* swap or add value; in an atomic's answer, the original value */
            uint64_t compare;
        };
        /* Between two edges that repair, where the frame's bytes keep the two above. */
        struct {
            int64_t sequence, sent_at;
        } repair;
    };
};

/* Noted by switches, where their routes need it. It is not on the wire. */
struct trail {
    uint16_t sender;   /* a host */
    uint16_t switches; /* passed so far */
};

struct headers {
    uint8_t layers; /* enum header_layer */
    uint8_t tos;    /* DSCP and ECN; zero without IP */
    uint16_t vlan;  /* the outer tag's control field; zero without one */
    uint8_t ip_offset, bth_offset;
    uint16_t payload_offset; /* past the last header understood */
    uint16_t payload_length; /* RoCE only, without padding and ICRC */
    struct trail trail;
    uint8_t ttl, protocol; /* IP's */
    uint64_t destination_mac, source_mac;
    union {
        struct {
            struct ip_header ip;
            struct roce_header roce;
        };
        struct {
            struct pause pause;
            struct pause_cause causes[PRIORITIES];
            struct link_credit credit;
        };
    };
};

static inline bool mac_is_group(uint64_t mac)
{
    return (mac >> 40) & 1;
}

static inline unsigned roce_pad_bytes(const struct roce_header *roce)
{
    return (roce->flags >> 4) & 3;
}

/* For queue pair 0 or 1, which carry the connection manager's datagrams. */
static inline bool roce_is_management(const struct roce_header *roce)
{
    return roce->queue_pair <= 1;
}

/* How far `psn` is ahead of `reference`; negative when behind. */
static inline int32_t psn_distance(uint32_t psn, uint32_t reference)
{
    return (int32_t)((psn - reference) << 8) >> 8;
}

/* The sequence number nearest to `near` that has this PSN. */
static inline int64_t sequence_of(uint32_t psn, int64_t near)
{
    return near + psn_distance(psn, (uint32_t)near & PSN_MASK);
}

/* What a frame of `length` occupies in a buffer: padded to the minimum, with its FCS. */
static inline uint32_t stored_bytes(uint32_t length)
{
    return (length < ETHERNET_MIN_BYTES ? ETHERNET_MIN_BYTES : length) + ETHERNET_FCS_BYTES;
}

/* What it occupies on a link. */
static inline uint32_t wire_bytes(uint32_t length)
{
    return stored_bytes(length) + ETHERNET_GAP_BYTES;
}
