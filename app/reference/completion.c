#include "reference/completion.h"

#include "ctl_requests.h"
#include "reference/details.h"
#include "reference/key_completion.h"

static bool is_file(const char *placeholder)
{
    return strstr(placeholder, "FILE") || strstr(placeholder, "PCAP");
}

static void complete_value(struct typed typed, enum option_id id)
{
    const char *placeholder = option_placeholder(id);
    if (is_file(placeholder)) {
        puts(":files");
    } else if (strcmp(placeholder, "DIR") == 0) {
        puts(":folders");
    } else if (id == OPTION_VARIANT) {
        const char *colon = strchr(typed.part, ':');
        const char *comma = colon ? strrchr(colon, ',') : NULL;
        if (colon)
            complete_setting((struct typed){typed.word, (comma ? comma : colon) + 1}, "");
    } else if (strstr(placeholder, "KEY=")) {
        complete_setting(typed, "");
    }
}

static void complete_option(const struct verb *verb, const char *word)
{
    const char *equals = strchr(word, '=');
    int given = verb_find_option(verb, word);
    if (equals && given >= 0 && option_placeholder(given))
        complete_value((struct typed){word, equals + 1}, given);
    for (int id = 0; id < OPTION_IDS; id++)
        if (verb_accepts(verb, id))
            offer((struct typed){word, word}, option_name(id), "", option_help(verb, id));
}

/* The words with which the rows of its details begin: two for "map, act KEY=VALUE...". */
static void offer_rows(const struct verb *verb, struct typed typed)
{
    struct details_row row;
    for (const char *rest = verb->details; details_next(&rest, &row);)
        for (char *names = row.term.text, *name; (name = strsep(&names, ",")) && *name;) {
            name += strspn(name, " ");
            name[strcspn(name, " ")] = '\0';
            offer(typed, name, "", row.text.text);
        }
}

static void complete_request(const char *name, struct typed typed)
{
    for (const struct request *request = ctl_requests; request->name; request++) {
        if (strcmp(request->name, name) != 0)
            continue;
        if (request->keys_under)
            complete_setting(typed, request->keys_under);
        else if (request->accepts & CAPTURE_OPTIONS)
            puts(":files");
    }
}

/* `first` is the operand that has been typed already, or NULL. */
static void complete_operand(const struct verb *verb, const char *first, const char *word)
{
    struct typed typed = {word, word};
    const char *further = strchr(verb->operand, ' ');
    if (first && verb == &ctl_verb)
        complete_request(first, typed);
    else if (!*verb->operand || (first && !verb->takes_further))
        complete_option(verb, word);
    else if (further ? first && is_file(further) : is_file(verb->operand))
        puts(":files");
    else if (!first || strstr(verb->operand, "..."))
        offer_rows(verb, typed);
}

static void complete_arguments(const struct verb *verb, char **words)
{
    const char *first = NULL;
    for (; words[1]; words++) {
        int id = verb_find_option(verb, *words);
        if (id == OPTION_PROGRAM) {
            puts(words[2] ? ":files" : ":programs");
            return;
        }
        if (id >= 0 && option_placeholder(id) && !strchr(*words, '=') && !(++words)[1]) {
            complete_value((struct typed){*words, *words}, id);
            return;
        }
        if (id < 0 && !first)
            first = *words;
    }
    if (**words == '-')
        complete_option(verb, *words);
    else
        complete_operand(verb, first, *words);
}

static void complete_verb(const char *word)
{
    struct typed typed = {word, word};
    if (*word == '-') {
        offer(typed, "--help", "", "list the verbs");
        offer(typed, "--version", "", "give the version");
    }
    for (const struct verb *const *verb = verbs; *verb; verb++)
        offer(typed, (*verb)->name, "", (*verb)->help);
}

void completion_print(char **words)
{
    if (!words || !words[0] || !words[1])
        complete_verb(words && words[0] ? words[0] : "");
    else if (verb_named(words[0]))
        complete_arguments(verb_named(words[0]), words + 1);
}
