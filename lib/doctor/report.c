#include "doctor/report.h"

#include "core/warning.h"
#include "doctor/verdict.h"
#include "telemetry/cells.h"

#define INDENT "                  "

static const char *const answers[] = {
    [WORKS_YES] = "yes", [WORKS_MAYBE] = "maybe", [WORKS_NO] = "no"};

int doctor_find_use(const char *name, struct problem *problem)
{
    struct phrase names = {""};
    for (int use = 0; use < USES; use++) {
        if (strcmp(name, use_descriptions[use].name) == 0)
            return use;
        APPEND(names.text, "%s%s", use ? ", " : "", use_descriptions[use].name);
    }
    return FAIL(problem, "there is no use \"%s\"; choose from %s", name, names.text);
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_text(text) : json_null();
}

json_t *doctor_report(const struct machine_facts *facts, unsigned uses)
{
    json_t *rows = json_array();
    while (uses) {
        enum use use = take_lowest_bit(&uses);
        struct verdict verdict = verdict_on(use, facts);
        json_array_append_new(rows, json_pack("{ssssssss?soso}", "use", use_descriptions[use].name,
                                              "what", use_descriptions[use].what, "works",
                                              answers[verdict.works], "cause", verdict.cause,
                                              "detail", text_or_null(verdict.detail.text), "remedy",
                                              text_or_null(verdict.remedy.text)));
    }
    return json_pack("{so}", "uses", rows);
}

bool doctor_report_has_no(const json_t *report)
{
    const json_t *rows = json_object_get(report, "uses");
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (strcmp(text_at(json_array_get(rows, i), "works"), answers[WORKS_NO]) == 0)
            return true;
    return false;
}

static void print_below(FILE *out, const char *label, const char *text)
{
    if (!text)
        return;
    fprintf(out, INDENT "%s", label);
    print_plain(out, text);
    fputc('\n', out);
}

void doctor_report_print(FILE *out, const json_t *report)
{
    const json_t *rows = json_object_get(report, "uses");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        const json_t *above = i ? json_array_get(rows, i - 1) : NULL;
        bool is_as_above = text_at(row, "cause") && json_equal(json_object_get(row, "detail"),
                                                               json_object_get(above, "detail"));
        fprintf(out, "%-10s %-6s %s%s\n", text_at(row, "use"), text_at(row, "works"),
                text_at(row, "what"), is_as_above ? ": as above" : "");
        if (is_as_above)
            continue;
        print_below(out, "", text_at(row, "detail"));
        print_below(out, "-> ", text_at(row, "remedy"));
    }
}
