#include "import/import.h"

#include <string.h>

#include "experiment.h"
#include "host/text_file.h"
#include "input.h"
#include "telemetry/table.h"

enum {
    LONGEST_LINE = 100,
    COMPACT = JSON_ENCODE_ANY | JSON_REAL_PRECISION(15),
};

static bool fits_a_line(const json_t *value)
{
    if (json_is_array(value) && json_is_number(json_array_get(value, 0)))
        return true;
    return (!json_is_array(value) && !json_is_object(value)) ||
           json_dumpb(value, NULL, 0, COMPACT) <= LONGEST_LINE;
}

/* A line to each link and each flow, however many keys it has. */
static void print_value(json_t *value, int indent)
{
    if (fits_a_line(value)) {
        json_dumpf(value, stdout, COMPACT);
        return;
    }
    const char *separator = json_is_array(value) ? "[" : "{";
    for (size_t i = 0; i < json_array_size(value); i++, separator = ",") {
        printf("%s\n%*s", separator, indent + 2, "");
        json_dumpf(json_array_get(value, i), stdout, COMPACT);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
        json_t *key = json_string(json_object_iter_key(at));
        printf("%s\n%*s", separator, indent + 2, "");
        json_dumpf(key, stdout, COMPACT);
        json_decref(key);
        fputs(": ", stdout);
        print_value(json_object_iter_value(at), indent + 2);
        separator = ",";
    }
    printf("\n%*s%c", indent, "", json_is_array(value) ? ']' : '}');
}

static int load_files(const struct word_list *paths, struct import *import)
{
    if (!(import->files = calloc(paths->count, sizeof(*import->files))))
        return FAIL_NO_MEMORY(import->problem);
    for (size_t i = 0; i < paths->count; i++) {
        struct import_file *file = &import->files[import->file_count++];
        bool is_input = strcmp(paths->words[i], "-") == 0;
        file->name = is_input ? "standard input" : paths->words[i];
        file->text = text_file_load(is_input ? NULL : file->name, &file->length, import->problem);
        if (!file->text) {
            problem_add_remedy(import->problem, "name the other tool's files after the format");
            return -1;
        }
    }
    return 0;
}

static int list_sets(const struct word_list *sets, json_t *changes, struct problem *problem)
{
    for (size_t i = 0; i < sets->count; i++)
        if (input_add_change(changes, sets->words[i], strlen(sets->words[i]), problem))
            return FAIL_AT(problem, "--set");
    return 0;
}

static int apply_sets(const struct word_list *sets, json_t *scenario, struct problem *problem)
{
    for (size_t i = 0; i < sets->count; i++) {
        json_t *change = json_object();
        bool failed = input_add_change(change, sets->words[i], strlen(sets->words[i]), problem) ||
                      input_apply(scenario, change, problem);
        json_decref(change);
        if (failed)
            return FAIL_AT(problem, "--set");
    }
    return 0;
}

/* What is printed will run. Its design is for `check` to judge. */
static int validate(const struct options *options, json_t *scenario, struct problem *problem)
{
    struct options named = *options;
    named.operand = "the imported scenario";
    json_t *warnings =
        experiment_check(&(struct experiment){&named, scenario, .live = true}, problem);
    if (!warnings) {
        problem_add_remedy(problem, "do so in the files, or with --set");
        return -1;
    }
    json_decref(warnings);
    return 0;
}

static void print_import(const struct import *import)
{
    for (size_t i = 0; i < json_array_size(import->notes); i++) {
        fputs("rocelab: ", stderr);
        print_plain(stderr, json_string_value(json_array_get(import->notes, i)));
        fputc('\n', stderr);
    }
    print_value(import->scenario, 0);
    putchar('\n');
}

static int import_files(const struct options *options, struct problem *problem)
{
    const struct importer *importer = importer_find(options->operand, problem);
    if (!importer)
        return -1;
    if (!options->further.count)
        return FAIL(problem, "name the files after \"%s\"; see `rocelab import --help`",
                    importer->name);
    struct import import = {.changes = json_object(), .problem = problem};
    bool failed = load_files(&options->further, &import) ||
                  list_sets(&options->given[OPTION_SET], import.changes, problem) ||
                  import_run(importer, &import) ||
                  apply_sets(&options->given[OPTION_SET], import.scenario, problem) ||
                  validate(options, import.scenario, problem);
    if (!failed)
        print_import(&import);
    for (size_t i = 0; i < import.file_count; i++)
        free(import.files[i].text);
    free(import.files);
    json_decref(import.scenario);
    json_decref(import.notes);
    json_decref(import.changes);
    return failed ? -1 : EXIT_DONE;
}

const struct verb import_verb = {
    "import",
    "FORMAT FILE...",
    "Print a scenario made from another tool's files",
    TAKES(OPTION_SET),
    import_files,
    .takes_further = true,
    .details =
        "FORMAT, and its files in any order:\n"
        "  sonic   config_db.json or parts of it, and pg_profile_lookup.ini\n"
        "  hpcc    a topology, flows or a distribution of sizes, and a config; also those of\n"
        "          ns3-rdma, ConWeave, ns3-datacenter and SimAI\n"
        "  htsim   a connection matrix and a topology\n"
        "  aicb    a workload, and SimAI's topology and config\n"
        "\n"
        "What is assumed or not carried over is named on standard error, and in the\n"
        "scenario's description.\n"
        "\n"
        "  rocelab import hpcc config.txt topology.txt flow.txt | rocelab sim -\n",
};
