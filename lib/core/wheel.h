/*
 * The events of the near future, one to a slot of time, with a bitmap to find the first. It takes a
 * third of a heap's instructions, and no branch depends on the order of the events.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event;

enum {
    WHEEL_WORD_BITS = 64,
    WHEEL_SLOTS = WHEEL_WORD_BITS * WHEEL_WORD_BITS,
};

struct wheel {
    uint64_t words_in_use;
    uint64_t slots_in_use[WHEEL_WORD_BITS];
    struct event *slots[WHEEL_SLOTS];
};

/* False if the slot is taken. */
static inline bool wheel_put(struct wheel *wheel, uint64_t slot, struct event *event)
{
    uint64_t word = slot / WHEEL_WORD_BITS;
    uint64_t before = wheel->slots_in_use[word];
    uint64_t after = before | UINT64_C(1) << slot % WHEEL_WORD_BITS;
    if (after == before)
        return false;
    wheel->slots_in_use[word] = after;
    wheel->words_in_use |= UINT64_C(1) << word;
    wheel->slots[slot] = event;
    return true;
}

static inline void wheel_clear(struct wheel *wheel, uint64_t slot)
{
    uint64_t word = slot / WHEEL_WORD_BITS;
    wheel->slots_in_use[word] &= ~(UINT64_C(1) << slot % WHEEL_WORD_BITS);
    wheel->words_in_use &= ~((uint64_t)!wheel->slots_in_use[word] << word);
}

static inline bool wheel_is_empty(const struct wheel *wheel)
{
    return !wheel->words_in_use;
}

/* These two need a wheel that is not empty. */
static inline struct event *wheel_first(const struct wheel *wheel)
{
    unsigned word = (unsigned)__builtin_ctzll(wheel->words_in_use);
    return wheel
        ->slots[word * WHEEL_WORD_BITS + (unsigned)__builtin_ctzll(wheel->slots_in_use[word])];
}

static inline void wheel_clear_first(struct wheel *wheel)
{
    uint64_t *slots = &wheel->slots_in_use[(unsigned)__builtin_ctzll(wheel->words_in_use)];
    *slots &= *slots - 1;
    wheel->words_in_use &= wheel->words_in_use - !*slots;
}
