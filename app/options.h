/* The command line. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "core/problem.h"

#define ROCELAB_SUMMARY "a software switch for RoCEv2, lossless or lossy"
#define WIRE_KEYS_HELP "With --wire, KEY may be rate, delay, loss, bottleneck, pfc or ecn."

enum exit_status {
    EXIT_DONE = 0,
    EXIT_EXPERIMENT_FAILED = 1,
    EXIT_BAD_INPUT = 2,
};

enum option_id {
    OPTION_WIRE,
    OPTION_SET,
    OPTION_BOTTLENECK,
    OPTION_VARY,
    OPTION_VARIANT,
    OPTION_LIVE,
    OPTION_SEEDS,
    OPTION_METRIC,
    OPTION_JOBS,
    OPTION_RESUME,
    OPTION_MPI,
    OPTION_AND,
    OPTION_TEST,
    OPTION_JSON,
    OPTION_CSV,
    OPTION_CAPTURE,
    OPTION_CAPTURE_LINK,
    OPTION_CAPTURE_FILTER,
    OPTION_CAPTURE_RING,
    OPTION_SERIES,
    OPTION_HPCC,
    OPTION_REPORT,
    OPTION_WORKERS,
    OPTION_STRICT,
    OPTION_NAME,
    OPTION_METRICS,
    OPTION_INTERVAL,
    OPTION_DETACH,
    OPTION_WAIT_FOR,
    OPTION_HELP,
    OPTION_PROGRAM, /* whatever follows -- */
    OPTION_IDS,
};

#define TAKES(option) (UINT64_C(1) << (option))

struct word_list {
    const char **words;
    size_t count;
};

struct options {
    const char *operand;
    struct word_list further;           /* the operands after it, for a verb that takes them */
    struct word_list given[OPTION_IDS]; /* a flag's word is its name */
    char **program;
    const char *report; /* or NULL */
    uint32_t workers;
};

struct verb {
    const char *name, *operand, *help; /* `operand` is empty if it takes none, [so] if optional */
    uint64_t accepts;                  /* TAKES() of each option */
    /* Returns an exit status, or -1 with the problem set. */
    int (*perform)(const struct options *options, struct problem *problem);
    const char *program_help; /* if it is not the usual */
    bool takes_further;
    const char *details; /* ends its --help, or NULL; reference/details.h has the form of rows */
};

extern const struct verb run_verb;
extern const struct verb sim_verb;
extern const struct verb exec_verb;
extern const struct verb top_verb;
extern const struct verb ctl_verb;
extern const struct verb compare_verb;
extern const struct verb check_verb;
extern const struct verb inspect_verb;
extern const struct verb preflight_verb;
extern const struct verb selftest_verb;
extern const struct verb doctor_verb;
extern const struct verb import_verb;
extern const struct verb train_verb;
extern const struct verb reference_verb;

/* Ends with NULL. */
extern const struct verb *const verbs[];

/* NULL if there is none. */
const struct verb *verb_named(const char *name);
bool verb_accepts(const struct verb *verb, enum option_id id);

/* `word` may end in =VALUE. Returns -1 if the verb has no such option. */
int verb_find_option(const struct verb *verb, const char *word);

/* `arguments` follows the verb and ends with NULL. Release the options even after a failure. */
int options_parse(struct options *options, const struct verb *verb, char **arguments,
                  struct problem *problem);
void options_release(struct options *options);
void options_print_help(FILE *out, const struct verb *verb);

const char *option_name(enum option_id id);
const char *option_placeholder(enum option_id id); /* for its value; NULL if it takes none */
const char *option_help(const struct verb *verb, enum option_id id);

/* Reads a number from 1 to `most`. `*count` is left as it is if the option was not given. */
int option_count(const struct options *options, enum option_id id, long most, long *count,
                 struct problem *problem);

static inline bool has_option(const struct options *options, enum option_id id)
{
    return options->given[id].count != 0;
}

/* The last one given, or NULL. */
static inline const char *option_value(const struct options *options, enum option_id id)
{
    return has_option(options, id) ? options->given[id].words[options->given[id].count - 1] : NULL;
}

/* What to call the scenario in a message. */
static inline const char *scenario_source(const struct options *options)
{
    return options->operand ? options->operand : "--wire";
}

#define CAPTURE_OPTIONS \
    (TAKES(OPTION_CAPTURE_LINK) | TAKES(OPTION_CAPTURE_FILTER) | TAKES(OPTION_CAPTURE_RING))

/* What every verb that runs a scenario accepts, and what those on the wall clock add. */
#define RUNNING_OPTIONS                                                                          \
    (TAKES(OPTION_SET) | TAKES(OPTION_BOTTLENECK) | TAKES(OPTION_JSON) | TAKES(OPTION_CAPTURE) | \
     CAPTURE_OPTIONS | TAKES(OPTION_SERIES) | TAKES(OPTION_HPCC) | TAKES(OPTION_REPORT) |        \
     TAKES(OPTION_WORKERS))
#define LIVE_OPTIONS                                                                          \
    (TAKES(OPTION_WIRE) | TAKES(OPTION_STRICT) | TAKES(OPTION_NAME) | TAKES(OPTION_METRICS) | \
     TAKES(OPTION_PROGRAM))
