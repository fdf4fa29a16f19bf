#include "transport_guard.h"

#include "fuzz.h"

enum {
    SMALL_BYTES = 1024, /* of each other region, and of the gap before it */
};

static bool contains(uint64_t start, uint64_t length, uint64_t address, uint32_t bytes)
{
    return address >= start && (__int128)address + bytes <= (__int128)start + length;
}

static bool serves(const struct guard *guard, const struct region *region, unsigned access)
{
    const struct end *end = guard->end;
    bool is_remote = access & ACCESS_REMOTE;
    return region->domain == &end->domain && (region->access & access) == access &&
           (is_remote ? !region->only_qp || region->only_qp == end->qp.number : !region->is_window);
}

static bool justifies(const struct guard *guard, struct claim claim,
                      const struct transfer *transfer)
{
    uint64_t address = BASE + (transfer->address - (uintptr_t)guard->end->bytes);
    if (!contains(claim.segment.address, claim.segment.length, address, transfer->length))
        return false;
    for (size_t i = 0; i < GUARDED_REGIONS; i++) {
        const struct region *region = &guard->regions[i];
        if (guard->is_registered[i] && !guard->is_withdrawn[i] && region->key == claim.segment.key)
            return serves(guard, region, claim.access) &&
                   contains(region->address, region->length, address, transfer->length);
    }
    return false;
}

static bool is_for_local_work(const struct guard *guard, const struct transfer *transfer,
                              bool writes)
{
    for (const struct job *job = guard->end->newest; job; job = job->older) {
        if (job->rank || job->abandoned ||
            writes != (job->work.is_receive || work_fetches(&job->work)))
            continue;
        for (uint32_t i = 0; i < job->work.segment_count; i++)
            if (justifies(guard,
                          (struct claim){job->segments[i],
                                         writes ? ACCESS_LOCAL_WRITE : ACCESS_LOCAL_READ},
                          transfer))
                return true;
    }
    return false;
}

static bool is_for_peer(const struct guard *guard, const struct transfer *transfer, bool writes)
{
    unsigned fitting = ACCESS_REMOTE_ATOMIC | (writes ? ACCESS_REMOTE_WRITE : ACCESS_REMOTE_READ);
    /* A late WRITE reads what a later one has placed, to write it back. */
    if (guard->end->qp.settings.recovery == RECOVERY_SELECTIVE)
        fitting |= ACCESS_REMOTE_WRITE;
    for (size_t i = guard->claim_count; i--;)
        if ((guard->claims[i].access & fitting) && justifies(guard, guard->claims[i], transfer))
            return true;
    return false;
}

static bool admits(struct host_memory *memory, const struct transfer *transfers, unsigned count,
                   bool writes)
{
    const struct guard *guard = CONTAINER_OF(memory, struct guard, memory);
    REQUIRE(count && count <= MEMORY_BATCH);
    for (const struct transfer *transfer = transfers; transfer < transfers + count; transfer++)
        REQUIRE(is_for_peer(guard, transfer, writes) || is_for_local_work(guard, transfer, writes));
    return !guard->end->memory_fails;
}

static bool read_memory(struct host_memory *memory, const struct transfer *transfers,
                        unsigned count)
{
    return admits(memory, transfers, count, false) &&
           host_memory_here().read(memory, transfers, count);
}

static bool write_memory(struct host_memory *memory, const struct transfer *transfers,
                         unsigned count)
{
    return admits(memory, transfers, count, true) &&
           host_memory_here().write(memory, transfers, count);
}

void guard_toggle(struct guard *guard, size_t region)
{
    struct registry *regions = &guard->end->qp.nic->regions;
    guard->is_withdrawn[region] = false;
    guard->is_registered[region] ^= true;
    if (guard->is_registered[region])
        REQUIRE(region_register(regions, &guard->regions[region]));
    else
        region_deregister(regions, &guard->regions[region]);
}

void guard_start(struct guard *guard, struct end *end)
{
    const struct region kinds[GUARDED_REGIONS] = {
        {&end->domain, .access = ACCESS_ALL},
        {&end->domain, .access = ACCESS_LOCAL_WRITE},
        {&end->domain, .access = ACCESS_REMOTE_READ},
        {&end->domain, .access = ACCESS_LOCAL_WRITE | ACCESS_REMOTE_WRITE},
        {&end->domain, .access = ACCESS_ALL | ACCESS_INVALIDATE},
        {&end->domain, .access = ACCESS_REMOTE | ACCESS_INVALIDATE, true, end->qp.number},
        {&end->domain, .access = ACCESS_REMOTE | ACCESS_INVALIDATE, true, end->qp.number + 1},
        {&guard->other_domain, .access = ACCESS_ALL | ACCESS_INVALIDATE},
    };
    guard->memory = (struct host_memory){read_memory, write_memory};
    guard->end = end;
    end->domain.memory = guard->other_domain.memory = &guard->memory;
    if (end->exists)
        region_deregister(&end->qp.nic->regions, &end->region);
    for (size_t i = 0; i < GUARDED_REGIONS; i++) {
        struct region *region = &guard->regions[i];
        uint64_t offset = i ? OPEN_BYTES + (2 * i - 1) * SMALL_BYTES : 0;
        *region = kinds[i];
        region->address = BASE + offset;
        region->length = i ? SMALL_BYTES : OPEN_BYTES;
        region->host_address = (uintptr_t)end->bytes + offset;
        if (end->exists)
            guard_toggle(guard, i);
    }
}

void guard_note_claim(struct guard *guard, struct segment segment, unsigned access)
{
    REQUIRE(guard->claim_count < MOST_CLAIMS);
    guard->claims[guard->claim_count++] = (struct claim){segment, access};
}

void guard_note_withdrawal(struct guard *guard, uint32_t key)
{
    size_t i = 0;
    while (i < GUARDED_REGIONS && !(guard->is_registered[i] && guard->regions[i].key == key))
        i++;
    REQUIRE(i < GUARDED_REGIONS);
    REQUIRE(serves(guard, &guard->regions[i], ACCESS_INVALIDATE | ACCESS_REMOTE_WRITE));
    guard->is_withdrawn[i] = true;
}
