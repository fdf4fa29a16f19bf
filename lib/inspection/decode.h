/* From a record, of whatever link type and however short, to its headers. */
#pragma once

#include "core/time.h"
#include "core/units.h"
#include "inspection/record.h"
#include "wire/headers.h"

enum {
    DECODE_ROOM = UINT16_MAX + 128,
    LAST_HOP = 0,
};

enum decoded_kind {
    DECODED_OTHER,
    DECODED_UNKNOWN_LINK,
    DECODED_PAUSE,
    DECODED_ROCE_V1,
    DECODED_UNREADABLE_ROCE, /* for its port, but without a whole BTH */
    DECODED_ROCE,
};

struct decoded {
    uint64_t number; /* of the frame, from 1 */
    picos time;      /* since the first frame */
    struct headers headers;
    unsigned traits;      /* of its opcode */
    const uint8_t *bytes; /* as an Ethernet frame */
    uint32_t captured;    /* of those */
    int64_t link_rate;    /* zero if the file does not say */
    bool is_whole;        /* up to the end of its ICRC */
    bool has_extensions;  /* if not, what is missing of them reads as zeros */
    bool is_first_hop;    /* known to be on its sender's own link */
    uint32_t to_go;       /* less further along its path; LAST_HOP on the link to its receiver */
    uint32_t vantage;     /* differs between two places at which one packet was seen */
};

/* Sets all but `number` and `time`. The result may point into `scratch`. */
enum decoded_kind decode_record(const struct capture_record *record, uint8_t scratch[DECODE_ROOM],
                                struct decoded *packet);

struct label address_in_words(const struct ip_address *address, bool ipv6);
