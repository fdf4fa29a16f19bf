#include "options.h"

#include <string.h>

#include "core/shard.h"

static const struct {
    const char *name, *value, *help;
} descriptions[OPTION_IDS] = {
    [OPTION_WIRE] = {"--wire", "PORT,PORT...", "instead of FILE: a switch between these ports"},
    [OPTION_SET] = {"--set", "KEY=VALUE", "change a setting, as in switch.pfc.enabled=false"},
    [OPTION_BOTTLENECK] = {"--bottleneck", "RATE", "slow the switch's ports towards the hosts"},
    [OPTION_VARY] = {"--vary", "KEY=A,B", "a variant for each value; several of these multiply"},
    [OPTION_VARIANT] = {"--variant", "NAME:KEY=V,...", "a variant with a bundle of settings"},
    [OPTION_LIVE] = {"--live", NULL, "use the wall clock, as --wire and a PROGRAM imply"},
    [OPTION_SEEDS] = {"--seeds", "N", "run each with N seeds, for intervals (default 1)"},
    [OPTION_METRIC] = {"--metric", "PATH[:higher]", "judge by this field of the result; or :lower"},
    [OPTION_JOBS] = {"--jobs", "N", "runs at once, in virtual time (default: all cores)"},
    [OPTION_RESUME] = {"--resume", "FILE", "save each run there, and skip those that it holds"},
    [OPTION_MPI] = {"--mpi", NULL, "share the runs among the ranks of mpirun or srun"},
    [OPTION_AND] = {"--and", "FILE", "another scenario to train on"},
    [OPTION_TEST] = {"--test", "FILE", "a scenario to judge the model on, and not to train on"},
    [OPTION_JSON] = {"--json", NULL, "print one JSON document and nothing else"},
    [OPTION_CSV] = {"--csv", NULL, "print a row for each variant, for a spreadsheet"},
    [OPTION_CAPTURE] = {"--capture", "FILE", "record every link in a pcapng file"},
    [OPTION_CAPTURE_LINK] = {"--capture-link", "LINK", "record only these, as in 's0->h0'"},
    [OPTION_CAPTURE_FILTER] = {"--capture-filter", "EXPR",
                               "record only these frames, as tcpdump would"},
    [OPTION_CAPTURE_RING] = {"--capture-ring", "N", "keep only N frames, around the first drop"},
    [OPTION_HPCC] = {"--hpcc", "DIR", "write fct.txt and pfc.txt there, as HPCC's ns-3 does"},
    [OPTION_SERIES] = {"--series", "DIR", "write ports.csv and flows.csv, over time, there"},
    [OPTION_REPORT] = {"--report", "FILE", "write the result as one HTML page, with charts"},
    [OPTION_WORKERS] = {"--workers", "N", "threads to spread the fabric over (default 1)"},
    [OPTION_STRICT] = {"--strict", NULL, "fail a live run that was not faithful"},
    [OPTION_NAME] = {"--name", "NAME", "tells several running fabrics apart"},
    [OPTION_METRICS] = {"--metrics", "[ADDRESS:]PORT",
                        "serve Prometheus there; by default on loopback"},
    [OPTION_INTERVAL] = {"--interval", "TIME", "wall time between readings (default 1s)"},
    [OPTION_DETACH] = {"--detach", NULL, "return once it forwards; `rocelab ctl stop` ends it"},
    [OPTION_WAIT_FOR] = {"--wait-for", "HOST:PORT", "start once TCP or rdma_cm listens there"},
    [OPTION_HELP] = {"--help", NULL, "show this"},
    [OPTION_PROGRAM] = {"--", "PROGRAM...", "start it once the fabric forwards; end with it"},
};

const char *option_name(enum option_id id)
{
    return descriptions[id].name;
}

const char *option_placeholder(enum option_id id)
{
    return descriptions[id].value;
}

const char *option_help(const struct verb *verb, enum option_id id)
{
    return id == OPTION_PROGRAM && verb->program_help ? verb->program_help : descriptions[id].help;
}

bool verb_accepts(const struct verb *verb, enum option_id id)
{
    return id == OPTION_HELP || (verb->accepts & TAKES(id));
}

void options_print_help(FILE *out, const struct verb *verb)
{
    fprintf(out, "usage: rocelab %s %s%s[OPTION...]\n\n%s.\n\n", verb->name, verb->operand,
            *verb->operand ? " " : "", verb->help);
    for (int id = 0; id < OPTION_IDS; id++) {
        const char *value = descriptions[id].value;
        if (verb_accepts(verb, id))
            fprintf(out, "  %s %-*s %s\n", descriptions[id].name,
                    24 - (int)strlen(descriptions[id].name), value ? value : "",
                    option_help(verb, id));
    }
    if (verb_accepts(verb, OPTION_WIRE))
        fputs("\n" WIRE_KEYS_HELP "\n", out);
    if (verb->details)
        fprintf(out, "\n%s", verb->details);
}

int verb_find_option(const struct verb *verb, const char *word)
{
    size_t length = strcspn(word, "=");
    if (strcmp(word, "-h") == 0)
        return OPTION_HELP;
    for (int id = 0; id < OPTION_IDS; id++)
        if (verb_accepts(verb, id) && strlen(descriptions[id].name) == length &&
            strncmp(word, descriptions[id].name, length) == 0)
            return id;
    return -1;
}

/* Moves `*at` to the last word that the option uses. */
static int take_option(struct options *options, int id, char ***at, struct problem *problem)
{
    const char *word = **at;
    const char *equals = strchr(word, '=');
    const char *wanted = descriptions[id].value;
    if (!wanted && equals)
        return FAIL(problem, "%s takes no value; leave out %s", descriptions[id].name, equals);
    if (wanted && !(word = equals ? equals + 1 : *++*at))
        return FAIL(problem, "%s needs %s after it", descriptions[id].name, wanted);
    options->given[id].words[options->given[id].count++] = word;
    return 0;
}

static int take_operand(struct options *options, const struct verb *verb, const char *word,
                        struct problem *problem)
{
    if (!*verb->operand)
        return FAIL(problem, "%s takes only options, not \"%s\"; see `rocelab %s --help`",
                    verb->name, word, verb->name);
    if (options->operand && !verb->takes_further)
        return FAIL(problem, "%s takes one %s, not \"%s\" as well; %ssee `rocelab %s --help`",
                    verb->name, verb->operand, word,
                    verb_accepts(verb, OPTION_PROGRAM) ? "put -- before a program, and " : "",
                    verb->name);
    if (options->operand)
        options->further.words[options->further.count++] = word;
    else
        options->operand = word;
    return 0;
}

int option_count(const struct options *options, enum option_id id, long most, long *count,
                 struct problem *problem)
{
    const char *text = option_value(options, id);
    char *end;
    if (!text)
        return 0;
    *count = strtol(text, &end, 10);
    if (*count < 1 || *count > most || *end)
        return FAIL(problem, "%s: expected 1 to %ld, found \"%s\"", descriptions[id].name, most,
                    text);
    return 0;
}

static int check_options(struct options *options, const struct verb *verb, struct problem *problem)
{
    long workers = 1;
    if (option_count(options, OPTION_WORKERS, MOST_SHARDS, &workers, problem))
        return -1;
    options->workers = (uint32_t)workers;
    options->report = option_value(options, OPTION_REPORT);
    for (int id = OPTION_CAPTURE_LINK; id <= OPTION_CAPTURE_RING; id++)
        if (has_option(options, id) && verb_accepts(verb, OPTION_CAPTURE) &&
            !has_option(options, OPTION_CAPTURE))
            return FAIL(problem, "%s: add --capture FILE to say where to record",
                        descriptions[id].name);
    if (options->operand && has_option(options, OPTION_WIRE))
        return FAIL(problem,
                    "--wire stands in for %s; leave out it or \"%s\", and join ports with commas",
                    verb->operand, options->operand);
    if (*verb->operand && *verb->operand != '[' && !options->operand &&
        !has_option(options, OPTION_WIRE) && !has_option(options, OPTION_HELP))
        return FAIL(problem, "%s needs %s%s; see `rocelab %s --help`", verb->name, verb->operand,
                    verb_accepts(verb, OPTION_WIRE) ? " or --wire" : "", verb->name);
    return 0;
}

int options_parse(struct options *options, const struct verb *verb, char **arguments,
                  struct problem *problem)
{
    size_t count = 1;
    while (arguments[count - 1])
        count++;
    *options = (struct options){0};
    for (int id = 0; id < OPTION_IDS; id++)
        if (!(options->given[id].words = calloc(count, sizeof(const char *))))
            return FAIL_NO_MEMORY(problem);
    if (!(options->further.words = calloc(count, sizeof(const char *))))
        return FAIL_NO_MEMORY(problem);

    for (char **at = arguments; *at && !options->program; at++) {
        if (**at != '-' || !(*at)[1]) {
            if (take_operand(options, verb, *at, problem))
                return -1;
            continue;
        }
        int id = verb_find_option(verb, *at);
        if (id < 0)
            return FAIL(problem, "%s takes no %.*s; see `rocelab %s --help`", verb->name,
                        (int)strcspn(*at, "="), *at, verb->name);
        if (take_option(options, id, &at, problem))
            return -1;
        if (id == OPTION_PROGRAM)
            options->program = at;
    }
    return check_options(options, verb, problem);
}

void options_release(struct options *options)
{
    for (int id = 0; id < OPTION_IDS; id++)
        free(options->given[id].words);
    free(options->further.words);
}
