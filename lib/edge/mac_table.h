/*
 * Which host each MAC address names. Edges share one table, so they share one worker. A NIC on
 * another may look up the sender of a frame meanwhile, whose entry was made before the frame set
 * out.
 */
#pragma once

#include "core/frame.h"
#include "core/random.h"

struct mac_entry {
    uint64_t mac; /* zero in a free entry */
    uint32_t host;
    bool configured;
};

struct mac_table {
    struct mac_entry *entries;
    uint32_t mask, room;
    uint64_t unlearnt; /* frames from new addresses that found the table full */
};

bool mac_table_init(struct mac_table *table, struct arena *arena, uint32_t hosts);

/* The entry that holds `mac`, or the free one where it would go. */
static inline struct mac_entry *mac_table_slot(const struct mac_table *table, uint64_t mac)
{
    uint32_t at = (uint32_t)((mac * GOLDEN_RATIO_64) >> 40);
    while (table->entries[at & table->mask].mac != mac && table->entries[at & table->mask].mac)
        at++;
    return &table->entries[at & table->mask];
}

/*
 * EVERY_HOST for a group or unknown address. Entries never move, so `*recent`, any entry at
 * first, spares a caller that asks for the same address again the search.
 */
static inline uint32_t mac_table_find(const struct mac_table *table, uint64_t mac,
                                      const struct mac_entry **recent)
{
    if (RARELY((*recent)->mac != mac))
        *recent = mac_table_slot(table, mac);
    return (*recent)->mac ? (*recent)->host : EVERY_HOST;
}

/* A learnt address follows its host when it moves; a configured one stays. */
void mac_table_put(struct mac_table *table, uint64_t mac, uint32_t host, bool configured);
