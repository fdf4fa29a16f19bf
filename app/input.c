#include "input.h"

#include <fnmatch.h>
#include <string.h>

#include "host/text_file.h"
#include "scenario/document.h"
#include "scenario/preset.h"
#include "telemetry/rows.h"
#include "wire.h"

#define IS_A_CAPTURE "a capture, not a scenario; read it with `rocelab inspect`"
#define IS_TO_IMPORT(whose, format) \
    whose ", not a scenario; make one from it with `rocelab import " format "`"

static bool is_capture(const char *text, size_t length)
{
    /* pcap in microseconds and in nanoseconds, in both byte orders, and pcapng. */
    static const char *const magics[] = {"\xa1\xb2\xc3\xd4", "\xd4\xc3\xb2\xa1", "\xa1\xb2\x3c\x4d",
                                         "\x4d\x3c\xb2\xa1", "\n\r\r\n"};
    for (size_t i = 0; length >= 4 && i < COUNT_OF(magics); i++)
        if (memcmp(text, magics[i], 4) == 0)
            return true;
    return false;
}

/* What a file that is not JSON seems to be, by how it begins; or NULL. */
static const char *guess_format(const char *text)
{
    static const char *const openings[][2] = {
        {"@(Nodes|Connections|Tiers)[ \t]*", IS_TO_IMPORT("one of htsim's files", "htsim")},
        {"@(HYBRID|MICRO)*", IS_TO_IMPORT("a workload of AICB", "aicb")},
        {"+([0-9])+([ \t])+([0-9])m[ \t]*", IS_TO_IMPORT("one of SONiC's files", "sonic")},
        {"@(ENABLE_QCN|CC_MODE|*([A-Z])_FILE)[ \t]*", IS_TO_IMPORT("one of HPCC's files", "hpcc")},
        {"[0-9]*([0-9. \t\r])\n[0-9]*", IS_TO_IMPORT("one of HPCC's files", "hpcc")},
    };
    char start[64];
    for (text += strspn(text, " \t\r\n"); *text == '#'; text += strspn(text, " \t\r\n"))
        text += strcspn(text, "\n");
    snprintf(start, sizeof(start), "%.60s", text);
    for (size_t i = 0; i < COUNT_OF(openings); i++)
        if (fnmatch(openings[i][0], start, FNM_EXTMATCH) == 0)
            return openings[i][1];
    return NULL;
}

/* Its tables have names such as PORT and BUFFER_POOL, and no key of a scenario does. */
static bool is_config_db(json_t *document)
{
    if (json_object_get(document, "topology") || json_object_get(document, "preset"))
        return false;
    for (void *at = json_object_iter(document); at; at = json_object_iter_next(document, at)) {
        const char *key = json_object_iter_key(at);
        if (!key[strspn(key, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")] &&
            (strchr(key, '_') || strcmp(key, "PORT") == 0))
            return true;
    }
    return false;
}

static char *load_text(const char *path, size_t *length, struct problem *problem)
{
    char *bytes = text_file_read(strcmp(path, "-") == 0 ? NULL : path, length, problem);
    if (!bytes) {
        /* A capture can be too long to load. */
        problem_add_remedy(problem,
                           fnmatch("*.pcap*", path, 0) == 0
                               ? "name a scenario, or read a capture with `rocelab inspect`"
                               : "name a scenario, such as one in config/");
        return NULL;
    }
    char *text = NULL;
    if (is_capture(bytes, *length))
        problem_describe(problem, "%s: this looks like " IS_A_CAPTURE, path);
    else
        text = text_file_decode(path, bytes, length, problem);
    free(bytes);
    return text;
}

static json_t *parse_file(const char *path, struct problem *problem)
{
    size_t length;
    char *text = load_text(path, &length, problem);
    if (!text)
        return NULL;
    json_t *document = document_parse(path, text, length, problem);
    const char *guess = document ? NULL : guess_format(text);
    free(text);
    if (is_config_db(document))
        guess = IS_TO_IMPORT("SONiC's configuration", "sonic");
    if (!guess)
        return document;
    json_decref(document);
    problem_describe(problem, "%s: this looks like %s", path, guess);
    return NULL;
}

int input_add_change(json_t *changes, const char *text, size_t length, struct problem *problem)
{
    const char *equals = memchr(text, '=', length);
    if (!equals)
        return FAIL(problem, "expected KEY=VALUE, as in switch.pfc.enabled=false, found \"%.*s\"",
                    (int)length, text);
    size_t key_length = (size_t)(equals - text);
    if (json_object_setn_new(changes, text, key_length,
                             document_value(equals + 1, length - key_length - 1)))
        return FAIL(problem, "the key or value is not UTF-8; type it again");
    return 0;
}

int input_apply(json_t *document, json_t *changes, struct problem *problem)
{
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        const char *path = json_object_iter_key(at);
        if (document_set(document, path, json_deep_copy(json_object_iter_value(at)), problem))
            return FAIL_AT(problem, "%s", path);
    }
    return 0;
}

json_t *input_spell_out(const struct options *options, json_t *changes)
{
    return has_option(options, OPTION_WIRE) ? wire_spell_out(changes) : json_incref(changes);
}

static int apply_set(const struct options *options, json_t *document, const char *text,
                     struct problem *problem)
{
    json_t *typed = json_object();
    int status = input_add_change(typed, text, strlen(text), problem);
    json_t *change = input_spell_out(options, typed);
    if (status == 0)
        status = input_apply(document, change, problem);
    json_decref(change);
    json_decref(typed);
    return status;
}

static int apply_options(const struct options *options, json_t *document, struct problem *problem)
{
    const struct word_list *sets = &options->given[OPTION_SET];
    const char *bottleneck = option_value(options, OPTION_BOTTLENECK);
    for (size_t i = 0; i < sets->count; i++)
        if (apply_set(options, document, sets->words[i], problem))
            return FAIL_AT(problem, "--set");
    if (bottleneck && document_set(document, "topology.bottleneck",
                                   document_value(bottleneck, strlen(bottleneck)), problem))
        return FAIL_AT(problem, "--bottleneck");
    return 0;
}

json_t *input_read(const struct options *options, struct problem *problem)
{
    json_t *document = options->operand ? parse_file(options->operand, problem)
                                        : wire_document(&options->given[OPTION_WIRE], problem);
    if (!document || apply_options(options, document, problem) == 0)
        return document;
    json_decref(document);
    return NULL;
}

void input_complete(const struct options *options, json_t *document)
{
    /* What looks at the document sees the presets' keys. Reading it reports a failure. */
    struct problem unused;
    json_t *expanded = presets_expand(document, text_file_load, &unused);
    if (expanded && json_object_clear(document) == 0)
        json_object_update(document, expanded);
    json_decref(expanded);
    if (has_option(options, OPTION_WIRE))
        wire_complete(document);
}

json_t *input_load(const struct options *options, struct problem *problem)
{
    json_t *document = input_read(options, problem);
    if (document)
        input_complete(options, document);
    return document;
}

void input_describe(const struct options *options, const json_t *document)
{
    if (has_option(options, OPTION_WIRE))
        fprintf(stderr, "rocelab: %s\n",
                json_string_value(json_object_get(document, "description")));
}

void print_json(const json_t *document)
{
    rows_print_json(stdout, document);
    putchar('\n');
}
