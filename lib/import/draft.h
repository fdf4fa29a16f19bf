/* What importers share in writing a scenario. Each function takes the JSON values it is given. */
#pragma once

#include "core/time.h"
#include "import/import.h"
#include "scenario/spelling.h"

/* Adds a sentence to the notes, unless it is there already. */
void draft_note(struct import *import, const char *format, ...) PRINTF_LIKE(2);

/* One that is left out if any of these settings will change: paths, with spaces between. */
void draft_note_on(struct import *import, const char *settings, const char *format, ...)
    PRINTF_LIKE(3);

/* Notes "LEAD: A, B." of an object's keys, if it has any. */
void draft_note_keys(struct import *import, const char *lead, json_t *keys);

/* These two are no errors, since the other tools let them pass. The first needs a near name. */
void draft_note_slip(struct import *import, const char *file, const struct spelling *key);
void draft_note_repeat(struct import *import, const char *file, const char *key);

/* Sets a dotted path. */
void draft_set(json_t *object, const char *path, json_t *value);

/* Appends to the scenario's list of that name. */
void draft_append(struct import *import, const char *list, json_t *item);

/* Exact, and in the largest unit that keeps them whole. */
json_t *draft_time(picos time);
json_t *draft_rate(int64_t rate);
json_t *draft_size(int64_t bytes);

json_t *draft_host(int64_t number);
json_t *draft_priorities(unsigned mask);

/* `ends` is such as "h0<->s0". */
json_t *draft_link(json_t *ends, int64_t rate, picos delay);

/* Makes the topology a graph of such links. Their commonest rate and delay become its own. */
void draft_graph(struct import *import, json_t *switches, json_t *links, bool has_gaps);

/*
 * From {port: {dotted path: value}}. A path's commonest value goes under `switch`, and the others
 * under `ports`. So a port that lacks a path gets the commonest.
 */
void draft_ports(struct import *import, json_t *ports);

/*
 * For files that hold no traffic: up to eight of `hosts` send to the first. Together they send at
 * least `total` bytes, but each from 1 to 100 MB.
 */
void draft_trial_incast(struct import *import, json_t *hosts, int64_t total);
