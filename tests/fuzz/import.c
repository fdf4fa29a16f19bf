/*
 * Other tools' files. An input's first byte chooses the format, and FILE_END parts the files that
 * follow. Each is refused with a message, or gives a scenario that can be wrong only in its values.
 */
#include "import/import.h"

#include <ctype.h>

#include "fuzz.h"
#include "scenario/scenario.h"

enum {
    FILE_END = 0x1c,
    MOST_FILES = 4,
    MANY_NODES = 128,
};

/* A few bytes can ask for a fabric that takes seconds to write, and that shows nothing new. */
static bool asks_for_many_nodes(const char *text)
{
    int column = 0;
    bool counts_nodes = false;
    for (const char *word = text; *word; column++) {
        size_t length = strcspn(word, " \t\f\v\r\n");
        double number = strtod(word, NULL);
        counts_nodes |= column == 0 && isdigit((unsigned char)*word);
        if (counts_nodes && number > MANY_NODES && number <= MAX_HOSTS + MAX_SWITCHES)
            return true;
        counts_nodes = (counts_nodes && column == 0) || strncasecmp(word, "nodes", 5) == 0 ||
                       (length && word[length - 1] == ':');
        for (word += length; isspace((unsigned char)*word); word++)
            column = *word == '\n' || *word == '\r' ? -1 : column;
    }
    return false;
}

static void check_scenario(json_t *scenario)
{
    /* With no loaders, a scenario that named a file or a plug-in would crash. */
    struct scenario read = {0};
    struct problem problem = {""};
    REQUIRE(json_is_string(json_object_get(scenario, "description")));
    if (scenario_read(&read, scenario, &(struct loaders){0}, &problem) == 0) {
        REQUIRE(read.host_count >= 2 && read.item_count);
    } else if (!*problem.text || strstr(problem.text, "unknown key") ||
               strstr(problem.text, "there is no ")) {
        fprintf(stderr, "%s\n", problem.text);
        REQUIRE(!"the importer wrote what no scenario has");
    }
    scenario_release(&read);
}

static void check_import(const char *format, struct import_file *files, size_t count)
{
    struct problem problem;
    const struct importer *importer = importer_find(format, &problem);
    struct import import = {files, count, .problem = &problem};
    problem = (struct problem){""};
    if (import_run(importer, &import) == 0)
        check_scenario(import.scenario);
    else
        REQUIRE(*problem.text);
    json_decref(import.scenario);
    json_decref(import.notes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"sonic", "hpcc", "htsim", "aicb"};
    struct import_file files[MOST_FILES] = {{"a"}, {"b"}, {"c"}, {"d"}};
    struct fuzz_input input = {data, size};
    const char *format = formats[fuzz_number(&input, 1) % COUNT_OF(formats)];
    size_t count = 0;
    bool is_large = false;
    do {
        struct import_file *file = &files[count++];
        const uint8_t *end = memchr(input.data, FILE_END, input.left);
        file->length = end ? (size_t)(end - input.data) : input.left;
        file->text = calloc(1, file->length + 1);
        REQUIRE(file->text);
        fuzz_take(&input, file->text, file->length);
        fuzz_number(&input, 1);
        is_large |= format != formats[0] && asks_for_many_nodes(file->text);
    } while (input.left && count < MOST_FILES);
    if (!is_large)
        check_import(format, files, count);
    for (size_t i = 0; i < count; i++)
        free(files[i].text);
    return 0;
}
