/* One frame of a capture file, as a reader hands it over. Its pointers hold until the next. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* As the files number them. */
enum link_type {
    LINK_NULL = 0,
    LINK_ETHERNET = 1,
    LINK_RAW = 101,
    LINK_LOOPBACK = 108,
    LINK_COOKED = 113,
    LINK_IPV4 = 228,
    LINK_IPV6 = 229,
    LINK_COOKED_V2 = 276,
};

struct capture_interface {
    uint32_t number; /* unique in the file */
    uint32_t link_type;
    int64_t rate;  /* bits a second; zero if the file does not say */
    char name[96]; /* may be empty */
};

/* From a comment "lost: REASON at LINK", or "dropped: REASON at LINK" if it was never sent. */
struct recorded_loss {
    const char *reason; /* NULL without such a comment */
    const char *link;   /* NULL if it names none */
    bool was_sent;
};

struct capture_record {
    const struct capture_interface *interface;
    int64_t time_ns; /* not negative */
    const uint8_t *bytes;
    uint32_t captured;
    struct recorded_loss loss;
};
