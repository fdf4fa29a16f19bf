#include "edge/mac_table.h"

enum {
    LEARNT_ADDRESSES = 4096
};

bool mac_table_init(struct mac_table *table, struct arena *arena, uint32_t hosts)
{
    uint32_t room = hosts + LEARNT_ADDRESSES;
    uint32_t size = 1;
    while (size < 2 * room)
        size *= 2;
    *table = (struct mac_table){
        .entries = ARENA_ARRAY(arena, struct mac_entry, size), .mask = size - 1, .room = room};
    return table->entries != NULL;
}

OUT_OF_LINE void mac_table_put(struct mac_table *table, uint64_t mac, uint32_t host,
                               bool configured)
{
    struct mac_entry *entry = mac_table_slot(table, mac);
    if (!mac || mac_is_group(mac) || entry->configured)
        return;
    if (!entry->mac) {
        if (!table->room) {
            table->unlearnt++;
            return;
        }
        table->room--;
    }
    *entry = (struct mac_entry){mac, host, configured};
}
