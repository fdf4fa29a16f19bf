/* One frame of a capture file, as a reader hands it over. Its pointers hold until the next. */
#pragma once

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

struct capture_record {
    const struct capture_interface *interface;
    int64_t time_ns; /* not negative */
    const uint8_t *bytes;
    uint32_t captured;
    const char *drop_reason; /* from a comment "dropped: REASON"; else NULL */
};
