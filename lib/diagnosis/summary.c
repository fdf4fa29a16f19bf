#include "diagnosis/summary.h"

#include <string.h>

#include "edge/symptoms.h"
#include "telemetry/cells.h"
#include "telemetry/result.h"
#include "telemetry/summary.h"

/* Whole commands can be pasted as they are; options are to be added, so they are comments. */
static void print_remedies(FILE *out, const char *host, json_t *remedies)
{
    if (!json_object_size(remedies))
        return;
    fprintf(out, "\n  On %s, with IF set to its interface and DEV to its RDMA device:\n", host);
    for (void *at = json_object_iter(remedies); at; at = json_object_iter_next(remedies, at)) {
        const char *command = json_object_iter_key(at);
        const char *purpose = json_string_value(json_object_iter_value(at));
        if (*command == '-')
            fprintf(out, "    # for %s, add %s\n", purpose, command);
        else
            fprintf(out, "    %-52s # for %s\n", command, purpose);
    }
}

static void print_peer(FILE *out, const json_t *peer)
{
    static const char *const checks[][2] = {{"roce_v2", "RoCE v2"},
                                            {"lossless_class", "lossless class"},
                                            {"ect", "ECT"},
                                            {"path_mtu", "path MTU"},
                                            {"stops_on_xoff", "stops on XOFF"}};
    json_t *remedies = json_object();
    fprintf(out, "%s (", text_at(peer, "name"));
    print_plain(out, text_at(peer, "attach"));
    fputs(")\n", out);
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        const json_t *check = look_up(peer, PATH("checks", checks[i][0]));
        const json_t *list = json_object_get(check, "remedies");
        const char *status = text_at(check, "status");
        fprintf(out, "  %-15s %-11s %s\n", checks[i][1],
                strcmp(status, "failed") == 0 ? "FAILED" : status, text_at(check, "detail"));
        for (size_t k = 0; k < json_array_size(list); k++)
            json_object_set(remedies, text_at(json_array_get(list, k), "run"),
                            json_object_get(json_array_get(list, k), "for"));
    }
    print_remedies(out, text_at(peer, "name"), remedies);
    json_decref(remedies);
    fputc('\n', out);
}

static bool repeats_a_check(const json_t *warning)
{
    for (int symptom = 0; symptom < SYMPTOMS; symptom++)
        if (strcmp(text_at(warning, "code"), symptom_descriptions[symptom].name) == 0)
            return symptom != SYMPTOM_BAD_ICRC;
    return false;
}

void preflight_summary_print(FILE *out, const json_t *result)
{
    const json_t *peers = look_up(result, PATH("preflight", "peers"));
    const json_t *warnings = json_object_get(result, "warnings");
    const json_t *program = json_object_get(result, "program");
    for (size_t i = 0; i < json_array_size(peers); i++)
        print_peer(out, json_array_get(peers, i));

    json_t *others = json_array();
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!repeats_a_check(json_array_get(warnings, i)))
            json_array_append(others, json_array_get(warnings, i));
    summary_print_warnings(out, others, NULL);
    json_decref(others);

    if (!json_is_true(look_up(result, PATH("preflight", "ok"))))
        fputs("Not ready: a check failed, or could not be made.\n", out);
    else if (result_succeeded(result))
        fputs("All is well.\n", out);
    else
        fprintf(out, "The hosts are ready, but the run%s failed; --json has its result.\n",
                number_at(program, "exit") ? " or its program" : "");
}
