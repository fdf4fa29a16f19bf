#include "import/import.h"

#include <string.h>

#include "core/text.h"
#include "core/warning.h"
#include "import/draft.h"
#include "import/formats.h"

static const struct importer importers[] = {
    {"sonic", sonic_import},
    {"hpcc", hpcc_import},
    {"htsim", htsim_import},
    {"aicb", aicb_import},
};

const struct importer *importer_find(const char *name, struct problem *problem)
{
    problem_describe(problem,
                     "there is no format \"%.80s\"; put one of these before the files:", name);
    for (size_t i = 0; i < COUNT_OF(importers); i++) {
        if (strcmp(name, importers[i].name) == 0)
            return &importers[i];
        APPEND(problem->text, "%s %s", i ? "," : "", importers[i].name);
    }
    return NULL;
}

/* So that the scenario still tells where it is from once standard error is gone. */
static int describe(const struct importer *importer, const struct import *import)
{
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (!out)
        return FAIL_NO_MEMORY(import->problem);
    fprintf(out, "Imported as %s from", importer->name);
    for (size_t i = 0; i < import->file_count; i++)
        fprintf(out, " %s%c", basename(import->files[i].name),
                i + 1 < import->file_count ? ',' : '.');
    for (size_t i = 0; i < json_array_size(import->notes); i++)
        fprintf(out, " %s", json_string_value(json_array_get(import->notes, i)));
    bool failed =
        fclose(out) || json_object_set_new(import->scenario, "description", json_text(text));
    free(text);
    return failed ? FAIL_NO_MEMORY(import->problem) : 0;
}

int import_run(const struct importer *importer, struct import *import)
{
    /* The keys are printed in the order in which they were first set. */
    import->scenario = json_pack("{sisss{}}", "version", 1, "description", "", "topology");
    import->notes = json_array();
    if (!import->scenario || !import->notes)
        return FAIL_NO_MEMORY(import->problem);
    if (importer->read(import))
        return -1;
    draft_note_keys(import, "Then changed with --set", json_deep_copy(import->changes));
    return describe(importer, import);
}
