/* Pools and profiles. SONiC keeps books for ingress and for egress, and a switch here one set. */
#include <math.h>
#include <string.h>

#include "import/draft.h"
#include "import/sonic/sonic.h"

#define MOST_BYTES INT64_C(100000000000)
#define ABSENT (-100)

/* What all ports must agree on. The first port that has a say decides. */
struct shares {
    const json_t *lossless_profile, *lossy_profile;
    const json_t *lossless_pool, *lossy_pool;
    int64_t headroom;
};

static int64_t bytes_of(struct sonic *sonic, const json_t *row, const char *field,
                        int64_t otherwise)
{
    return sonic_number(sonic, row, field, 0, MOST_BYTES, otherwise);
}

static int64_t exponent_of(struct sonic *sonic, const json_t *profile)
{
    return sonic_number(sonic, profile, "dynamic_th", -8, 7, ABSENT);
}

static const json_t *profile_of(struct sonic *sonic, const char *table,
                                const struct sonic_port *port, int index)
{
    return sonic_follow(sonic, sonic_indexed_row(sonic, table, port->name, index), "profile",
                        "BUFFER_PROFILE");
}

/* A group that has no profile gets the one that the switch would derive for its port. */
static const json_t *lossless_profile(struct sonic *sonic, const struct sonic_port *port, int group)
{
    char name[128];
    snprintf(name, sizeof(name), SONIC_DERIVED_NAME, port->speed, port->cable);
    const json_t *profile = profile_of(sonic, "BUFFER_PG", port, group);
    profile = profile ? profile : sonic_row(sonic, "BUFFER_PROFILE", name);
    return profile ? profile : json_object_get(sonic->lookup, name);
}

static void agree(struct sonic *sonic, const json_t **chosen, const json_t *profile)
{
    if (*chosen && profile && exponent_of(sonic, *chosen) != exponent_of(sonic, profile))
        draft_note_on(sonic->import, "switch.buffer.alpha switch.buffer.lossy_alpha",
                      "The profiles differ in dynamic_th. A switch here has one for "
                      "lossless groups and one for lossy queues: its first port's.");
    *chosen = *chosen ? *chosen : profile;
}

/* A profile's `xoff` is the size of its headroom, and not a threshold. */
static void write_headroom(struct sonic *sonic, const struct sonic_port *port,
                           struct shares *shares)
{
    int64_t headroom = ABSENT;
    int64_t offset = ABSENT;
    for (unsigned left = port->groups; left;) {
        const json_t *profile = lossless_profile(sonic, port, (int)take_lowest_bit(&left));
        int64_t own = bytes_of(sonic, profile, "xoff", profile ? 0 : ABSENT);
        if (headroom != ABSENT && own != headroom)
            draft_note_on(sonic->import, "switch.pfc.headroom",
                          "A port's lossless groups all have the largest of their headrooms.");
        headroom = MAX(headroom, own);
        offset = MAX(offset, bytes_of(sonic, profile, "xon_offset", ABSENT));
        agree(sonic, &shares->lossless_profile, profile);
    }
    if (!port->groups)
        return;
    if (headroom == ABSENT)
        draft_note_on(sonic->import, "switch.pfc.headroom",
                      "Where neither BUFFER_PG nor a pg_profile_lookup.ini gives a port's "
                      "headroom, rocelab works it out.");
    shares->headroom += MAX(headroom, 0) * __builtin_popcount(port->lossless);
    json_object_set_new(port->settings, "pfc.headroom",
                        headroom == ABSENT ? json_string("auto") : draft_size(headroom));
    json_object_set_new(port->settings, "pfc.xon_offset",
                        offset == ABSENT ? json_string("auto") : draft_size(offset));
}

static void find_pools(struct sonic *sonic, struct shares *shares)
{
    const char *name;
    json_t *pool;
    if (!sonic_has_table(sonic, "BUFFER_POOL"))
        return;
    shares->lossless_pool = sonic_follow(sonic, shares->lossless_profile, "pool", "BUFFER_POOL");
    if (!shares->lossless_pool)
        shares->lossless_pool = sonic_row(sonic, "BUFFER_POOL", "ingress_lossless_pool");
    json_object_foreach (json_object_get(sonic->tables, "BUFFER_POOL"), name, pool)
        if (!shares->lossless_pool && strcasecmp(sonic_text(pool, "type"), "egress") != 0)
            shares->lossless_pool = pool;
    const json_t *lossy =
        sonic_follow(sonic, profile_of(sonic, "BUFFER_PG", sonic->ports, 0), "pool", "BUFFER_POOL");
    shares->lossy_pool = lossy == shares->lossless_pool ? NULL : lossy;
}

/*
 * Some platforms count headroom inside the ingress pool's size, and others beside it. None can hold
 * more than its largest pool, which is an egress one that spans the chip.
 */
static void write_size(struct sonic *sonic, const struct shares *shares)
{
    json_t *scenario = sonic->import->scenario;
    int64_t lossless = bytes_of(sonic, shares->lossless_pool, "size", 0);
    int64_t lossy = bytes_of(sonic, shares->lossy_pool, "size", 0);
    int64_t headroom_pool = bytes_of(sonic, shares->lossless_pool, "xoff", 0);
    int64_t chip = lossless + lossy;
    const char *name;
    json_t *pool;
    json_object_foreach (json_object_get(sonic->tables, "BUFFER_POOL"), name, pool)
        chip = MAX(chip, bytes_of(sonic, pool, "size", 0));
    if (headroom_pool)
        draft_set(scenario, "switch.pfc.headroom_pool", draft_size(headroom_pool));
    if (!lossless) {
        draft_note_on(sonic->import, "switch.buffer.size switch.preset preset",
                      "No BUFFER_POOL gives the ingress pool's size, so the buffer has "
                      "rocelab's: set switch.buffer.size, or a chip as `preset`.");
        return;
    }
    int64_t headroom = headroom_pool ? headroom_pool : shares->headroom;
    sonic->buffer = MIN(lossless + lossy + headroom, chip);
    draft_set(scenario, "switch.buffer.size", draft_size(sonic->buffer));
    if (lossy)
        draft_set(scenario, "switch.buffer.lossy_pool", draft_size(lossy));
    draft_note_on(sonic->import, "switch.buffer.size",
                  "The buffer is the ingress pools with their headroom.");
    draft_note(sonic->import, "Egress pools, reserved space and `xon` are not carried over.");
    draft_note_on(sonic->import, "switch.buffer.cell",
                  "No table has the chip's cell: set switch.buffer.cell.");
}

static void write_limits(struct sonic *sonic, const struct shares *shares)
{
    json_t *scenario = sonic->import->scenario;
    int64_t lossless = exponent_of(sonic, shares->lossless_profile);
    int64_t lossy = exponent_of(sonic, shares->lossy_profile);
    int64_t limit = bytes_of(sonic, shares->lossy_profile, "static_th", ABSENT);
    if (lossless != ABSENT)
        draft_set(scenario, "switch.buffer.alpha", json_real(exp2((double)lossless)));
    else
        draft_note_on(sonic->import, "switch.buffer.alpha switch.preset preset",
                      "No lossless profile gives a dynamic_th, so switch.buffer.alpha "
                      "has its default.");
    if (lossy != ABSENT)
        draft_set(scenario, "switch.buffer.lossy_alpha", json_real(exp2((double)lossy)));
    else if (limit != ABSENT)
        draft_set(scenario, "switch.buffer.lossy_alpha", json_string("unlimited"));
    else
        draft_note_on(sonic->import, "switch.buffer.lossy_alpha switch.preset preset",
                      "BUFFER_QUEUE gives lossy queues no profile, so "
                      "switch.buffer.lossy_alpha has its default.");
    if (lossy == ABSENT && limit > 0)
        draft_set(scenario, "switch.buffer.queue_limit", draft_size(limit));
}

void sonic_write_buffers(struct sonic *sonic)
{
    struct shares shares = {0};
    for (const struct sonic_port *port = sonic->ports; port < sonic->ports + sonic->port_count;
         port++) {
        int lossy_queue = port->lossless >> port->usual_queue & 1 ? 0 : port->usual_queue;
        write_headroom(sonic, port, &shares);
        agree(sonic, &shares.lossy_profile, profile_of(sonic, "BUFFER_QUEUE", port, lossy_queue));
    }
    find_pools(sonic, &shares);
    write_size(sonic, &shares);
    write_limits(sonic, &shares);
}
