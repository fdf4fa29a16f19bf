#include "scenario/reference.h"

#include <string.h>

#include "core/drop.h"
#include "edge/counters.h"
#include "edge/symptoms.h"
#include "input.h"
#include "nic/counters.h"
#include "reference/completion.h"
#include "reference/man.h"
#include "scenario/preset.h"
#include "telemetry/reading_text.h"
#include "telemetry/totals.h"

static void print_reasons(const char *title, int first, int end)
{
    printf("\n## %s\n\n| Reason | Meaning | Remedy |\n|---|---|---|\n", title);
    for (int reason = first; reason < end; reason++) {
        const struct drop_description *about = &drop_descriptions[reason];
        printf("| `%s` | %s | %s |\n", about->name, about->meaning,
               about->remedy ? about->remedy : "");
    }
}

static void print_edge_counters(void)
{
    puts("\n## `edges`: each attached host\n\n[Diagnosis](diagnosis.md) has the remedies.\n\n"
         "| Field | Meaning |\n|---|---|");
    for (int symptom = 0; symptom < SYMPTOMS; symptom++)
        printf("| `%s` | %s |\n", symptom_descriptions[symptom].name,
               symptom_descriptions[symptom].meaning);
    puts("\nAnd what its edge did for it:\n\n| Field | Meaning | Remedy |\n|---|---|---|");
    for (int counter = 0; counter < EDGE_COUNTERS; counter++) {
        const struct edge_counter_description *about = &edge_counter_descriptions[counter];
        printf("| `%s` | %s | %s |\n", about->name, about->meaning,
               about->remedy ? about->remedy : "");
    }
}

static void print_counters(void)
{
    puts("# Counters\n\nMade by `rocelab reference counters`.\n\n## `totals`\n\n"
         "| Field | Meaning |\n|---|---|");
    for (int total = 0; total < TOTALS; total++)
        printf("| `%s` | %s |\n", total_descriptions[total].name,
               total_descriptions[total].meaning);
    puts("\n## `nics`: each modelled NIC, under mlx5's names\n\n| Field | Meaning |\n|---|---|");
    for (int counter = 0; counter < NIC_COUNTERS; counter++)
        printf("| `%s` | %s |\n", nic_counter_descriptions[counter].name,
               nic_counter_descriptions[counter].meaning);
    print_edge_counters();
    print_reasons("`drops`: losses inside the model", 0, DROP_FIRST_OUTSIDE);
    print_reasons("`fidelity.outside`: losses outside it", DROP_FIRST_OUTSIDE, DROP_REASONS);
}

static void print_settings(void)
{
    puts("# Settings\n\nMade by `rocelab reference settings`. "
         "[Scenarios](scenarios.md) explains units and names.\n");
    reference_write_settings(stdout);
}

static void print_presets(void)
{
    puts("# Presets\n\nMade by `rocelab reference presets`. "
         "[Presets](presets.md) explains their use and their limits.");
    presets_write_reference(stdout);
}

static void print_schema(void)
{
    json_t *schema = reference_schema();
    print_json(schema);
    json_decref(schema);
}

static int reference(const struct options *options, struct problem *problem)
{
    const char *topic = options->operand;
    const struct word_list *further = &options->further;
    size_t most = strcmp(topic, "man") == 0;
    if (further->count > most || (options->program && strcmp(topic, "completions") != 0))
        return FAIL(problem, "reference %s takes no \"%s\"; see `rocelab reference --help`", topic,
                    further->count > most ? further->words[most] : "--");
    if (strcmp(topic, "settings") == 0)
        print_settings();
    else if (strcmp(topic, "counters") == 0)
        print_counters();
    else if (strcmp(topic, "metrics") == 0)
        reading_print_reference(stdout);
    else if (strcmp(topic, "presets") == 0)
        print_presets();
    else if (strcmp(topic, "schema") == 0)
        print_schema();
    else if (strcmp(topic, "completions") == 0)
        completion_print(options->program);
    else if (strcmp(topic, "man") == 0)
        return man_print(further->count ? further->words[0] : NULL, problem);
    else
        return FAIL(problem,
                    "there is no topic \"%s\"; ask for settings, counters, metrics, presets, "
                    "schema, man or completions",
                    topic);
    return EXIT_DONE;
}

const struct verb reference_verb = {
    "reference",
    "TOPIC",
    "Print a part of the reference, such as the settings or their JSON Schema",
    TAKES(OPTION_PROGRAM),
    reference,
    .program_help = "for completions: what has been typed after rocelab",
    .takes_further = true,
    .details = "  settings      every key of a scenario, with its values and default\n"
               "  counters      the counters of a result, and the reasons for drops\n"
               "  metrics       what a running fabric gives to Prometheus\n"
               "  presets       the built-in devices and fabrics, with their sources\n"
               "  schema        the JSON Schema of scenarios\n"
               "  man [PAGE]    the man page of rocelab, of a verb, or of a scenario\n"
               "  completions   what a shell may offer for the last word after --\n"};
