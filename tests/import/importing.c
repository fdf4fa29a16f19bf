#include "importing.h"

#include "scenario/document.h"

static char *with_quotes(const char *text)
{
    char *copy = strdup(text);
    require(copy);
    for (char *quote = copy; (quote = strchr(quote, '\''));)
        *quote = '"';
    return copy;
}

static json_t *try_import(const char *format, const char *const *texts, struct problem *problem)
{
    struct import_file files[] = {{"a"}, {"b"}, {"c"}, {"d"}};
    struct import import = {files, .problem = problem};
    for (; *texts; texts++) {
        require(import.file_count < COUNT_OF(files));
        files[import.file_count].text = with_quotes(*texts);
        files[import.file_count++].length = strlen(*texts);
    }
    int status = import_run(importer_find(format, problem), &import);
    for (size_t i = 0; i < COUNT_OF(files); i++)
        free(files[i].text);
    json_decref(import.notes);
    if (status == 0)
        return import.scenario;
    json_decref(import.scenario);
    return NULL;
}

json_t *imported(const char *format, const char *const *files)
{
    struct problem problem;
    json_t *scenario = try_import(format, files, &problem);
    if (!scenario)
        fail_msg("%s", problem.text);
    return scenario;
}

void assert_setting(const json_t *scenario, const char *path, const char *expected)
{
    const json_t *found = scenario;
    for (const char *key = path; *key; key += strcspn(key, "."), key += *key == '.')
        found = json_is_array(found) ? json_array_get(found, strtoul(key, NULL, 10))
                                     : json_object_getn(found, key, strcspn(key, "."));
    char *text = with_quotes(expected ? expected : "");
    json_t *wanted = document_value(text, strlen(text));
    if (expected ? !json_equal(found, wanted) : found != NULL)
        fail_msg("%s is %s, not %s", path, found ? json_dumps(found, JSON_ENCODE_ANY) : "absent",
                 text);
    json_decref(wanted);
    free(text);
}

bool has_note(const json_t *scenario, const char *text)
{
    return strstr(json_string_value(json_object_get(scenario, "description")), text);
}

struct rig *run_imported(json_t *scenario)
{
    struct problem problem;
    json_object_del(scenario, "description"); /* it has apostrophes */
    char *text = json_dumps(scenario, 0);
    struct rig *rig = rig_try(1, text, &problem);
    free(text);
    json_decref(scenario);
    if (!rig)
        fail_msg("%s", problem.text);
    return rig_run(rig);
}

void assert_import_refused(const char *format, const char *const *files, const char *place,
                           const char *remedy)
{
    struct problem problem;
    if (try_import(format, files, &problem))
        fail_msg("it was imported, where \"%s\" was expected", remedy);
    if (!strstr(problem.text, place) || !strstr(problem.text, remedy))
        fail_msg("\"%s\" lacks \"%s\" or \"%s\"", problem.text, place, remedy);
}
