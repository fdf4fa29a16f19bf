/* One switch of SONiC, with a host on each port that is up. */
#pragma once

#include "import/lines.h"
#include "scenario/scenario.h"

#define SONIC_USUAL_DSCP 26
#define SONIC_PLACE " place" /* a field of every row; no real one's name has a space */
#define SONIC_WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The name of the profile that a switch derives from a port's speed and its cable. */
#define SONIC_DERIVED_PREFIX "pg_lossless_"
#define SONIC_DERIVED_NAME SONIC_DERIVED_PREFIX "%ld_%.40s_profile"

struct sonic_port {
    const char *name;
    int64_t host;
    int64_t speed;     /* Mb/s */
    const char *cable; /* such as "40m" */
    unsigned groups;   /* its lossless priority groups */
    unsigned lossless; /* the queues that those feed, which are the scenario's priorities */
    int usual_queue;   /* of SONIC_USUAL_DSCP */
    json_t *settings;  /* for draft_ports */
};

struct sonic {
    struct import *import;
    json_t *tables; /* all files' together, with keys such as "Ethernet0,Ethernet4|3-4" spelt out */
    json_t *lookup; /* rows of the lookup file, by the names of the profiles that they make */
    size_t row_count;
    struct sonic_port *ports;
    size_t port_count;
    int64_t buffer;  /* bytes; zero if no pool gives it */
    bool has_failed; /* the import's problem is the first mistake that was met */
};

/* Reads the files into `tables` and `lookup`. */
int sonic_read_files(struct sonic *sonic);

/* Whether it has any rows. */
bool sonic_has_table(const struct sonic *sonic, const char *table);

/* A table's row, which knows its own place for messages. These three give NULL for none. */
json_t *sonic_row(const struct sonic *sonic, const char *table, const char *key);

/* That of a port's queue or priority group. */
json_t *sonic_indexed_row(const struct sonic *sonic, const char *table, const char *port,
                          int index);

/* The row of `table` that a field names. A name that no row has is a mistake. */
json_t *sonic_follow(struct sonic *sonic, const json_t *row, const char *field, const char *table);

/* "" if the row lacks it. */
const char *sonic_text(const json_t *row, const char *field);

/* A whole number. After a mistake, and for a field that is absent, it is `otherwise`. */
int64_t sonic_number(struct sonic *sonic, const json_t *row, const char *field, int64_t least,
                     int64_t most, int64_t otherwise);

/* One of `choices`, in any letter case. Their first stands in as `otherwise` does above. */
const char *sonic_choice(struct sonic *sonic, const json_t *row, const char *field,
                         const char *const *choices);

/* Whether it is the second of two choices. */
static inline bool sonic_flag(struct sonic *sonic, const json_t *row, const char *field,
                              const char *off, const char *on)
{
    return sonic_choice(sonic, row, field, SONIC_WORDS(off, on)) == on;
}

void sonic_refuse(struct sonic *sonic, const json_t *row, const char *field, const char *expected);

/* Reads "3,4" or "3-4" into a mask of those below eight. */
bool sonic_parse_indexes(const char *text, unsigned *mask);

/* In this order: buffers depend on which groups are lossless. */
void sonic_write_qos(struct sonic *sonic);
void sonic_write_buffers(struct sonic *sonic);
