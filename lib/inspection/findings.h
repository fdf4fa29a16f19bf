/*
 * The diagnosis: a list of {code, where, message, remedy}. Each tells of one kind, with the figures
 * of the whole capture and those of the place where it is worst.
 */
#pragma once

#include "core/util.h"
#include "report/quantity.h"
#include "telemetry/cells.h"

struct inspection;

void find_steps_back(json_t *findings, const struct inspection *inspection);
void find_timeouts(json_t *findings, const json_t *queue_pairs);
void find_unexplained_resends(json_t *findings, const json_t *queue_pairs);
void find_in_transport(json_t *findings, const json_t *document);
void find_drops(json_t *findings, json_t *drops);
void find_failed_connections(json_t *findings, const json_t *connections);
void find_bad_icrc(json_t *findings, const struct inspection *inspection);
void find_in_pauses(json_t *findings, const json_t *document);
void find_congestion(json_t *findings, const json_t *document);
void find_in_capture(json_t *findings, const json_t *document, const struct inspection *inspection,
                     const char *damage);

void add_finding(json_t *findings, const char *code, const char *where, const char *remedy,
                 const char *format, ...) PRINTF_LIKE(5);

/* One figure over the entries of a list. `worst` is NULL if it is zero in all. */
struct spread {
    const json_t *worst;
    double total;
    size_t entries; /* in which it is not zero */
};

struct spread spread_of(const json_t *list, const char *const *path);

/* Such as "1 gap" and "2000 gaps": without the commas that `counted` puts in. */
struct phrase phrase_count(double count, const char *noun);
#define COUNTED(count, noun) (phrase_count((double)(count), noun).text)
#define NANOSECONDS_TEXT(value) TIME_TEXT((value)*1e3)

/* These take an entry of the document's `queue_pairs`, `pauses` and `connections`. */
struct phrase phrase_queue_pair(const json_t *entry);
struct phrase phrase_pauser(const json_t *entry);
struct phrase phrase_connection(const json_t *entry);

/* The tally of an entry of `queue_pairs` for one cause, or NULL; and what those resends came to. */
const json_t *resends_of(const json_t *entry, const char *cause);
bool has_seen(const json_t *resends, const char *clue);
struct phrase phrase_cost(const json_t *entry, const json_t *resends);

/* A sentence, after a space, on the whole capture; nothing if one queue pair has it all. */
struct phrase phrase_others(struct spread spread, const char *noun);
