#include "reference/man.h"

#include "host/installation.h"
#include "options.h"
#include "reference/details.h"
#include "reference/roff.h"
#include "scenario/reference.h"

/* `page` is NULL for rocelab's own. */
static void print_head(const char *page, int section, const char *summary)
{
    struct phrase name = {"rocelab"};
    if (page)
        APPEND(name.text, "-%s", page);
    printf(".\\\" -*- coding: UTF-8 -*-\n.nr HY 0\n"
           ".TH %s %d \"\" \"rocelab " ROCELAB_VERSION "\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
           name.text, section, name.text);
    roff_line("%s", summary);
}

static void print_paragraph(const char *text)
{
    puts(".PP");
    roff_line("%s", text);
}

static void print_item(const char *term, const char *meaning)
{
    puts(".TP");
    roff_line("`%s`", term);
    roff_line("%s", meaning);
}

/* `others` are more pages, each with a comma after it. */
static void print_tail(const char *others)
{
    puts(".SH SEE ALSO");
    roff_line("%s and the manual, which starts at README.md in", others);
    puts(".br");
    roff_line("%s", installation_configured_shared);
}

static void print_details(const char *details)
{
    struct details_row row;
    for (bool is_in_paragraph = false; details_next(&details, &row);) {
        const char *text = row.text.text;
        bool is_prose = !*row.term.text && *text && *text != ' ';
        if (!is_in_paragraph && is_prose)
            puts(".PP");
        if (is_prose)
            roff_line("%s", text);
        else if (*row.term.text)
            print_item(row.term.text, text);
        else if (*text)
            roff_example(text + strspn(text, " "));
        is_in_paragraph = is_prose;
    }
}

static void print_verb(const struct verb *verb)
{
    print_head(verb->name, 1, verb->help);
    puts(".SH SYNOPSIS");
    roff_line("`rocelab %s` %s%s[OPTION...]", verb->name, verb->operand, *verb->operand ? " " : "");
    puts(".SH DESCRIPTION");
    roff_line("%s.", verb->help);
    print_details(verb->details);
    puts(".SH OPTIONS");
    for (int id = 0; id < OPTION_IDS; id++) {
        if (!verb_accepts(verb, id))
            continue;
        puts(".TP");
        roff_line("`%s`%s%s", option_name(id), option_placeholder(id) ? " " : "",
                  option_placeholder(id) ? option_placeholder(id) : "");
        roff_line("%s", option_help(verb, id));
    }
    if (verb_accepts(verb, OPTION_WIRE))
        print_paragraph(WIRE_KEYS_HELP);
    print_tail("`rocelab`(1), `rocelab-scenario`(5),");
}

static void print_files(void)
{
    puts(".SH FILES");
    print_item(installation_configured_shared,
               "Stands for the top of the source tree, wherever a message or the manual names a "
               "path: example scenarios, presets and JSON Schemas are in `config`, scripts for "
               "labs in `testbed`, and the manual in `doc`.");
    puts(".SH EXAMPLES");
    print_paragraph("Make the examples' paths work in an empty folder:");
    struct phrase link = {""};
    APPEND(link.text, "ln -s %s/* .", installation_configured_shared);
    roff_example(link.text);
    print_paragraph("Have stock `ib_write_bw` write across emulated hosts, with PFC on and off:");
    roff_example("testbed/quickstart");
    print_paragraph("Simulate an incast, and write a page of charts:");
    roff_example("rocelab sim config/incast.json --report incast.html");
}

static void print_overview(void)
{
    print_head(NULL, 1, ROCELAB_SUMMARY);
    puts(".SH SYNOPSIS");
    roff_line("`rocelab` VERB [OPERAND...] [OPTION...]");
    print_paragraph("`rocelab --help` | `--version`");
    puts(".SH DESCRIPTION");
    roff_line("rocelab models a RoCEv2 fabric: shared-buffer switches with PFC and ECN, lossy "
              "links, and NICs. On the wall clock it carries the frames of real hosts, and of "
              "unmodified RDMA programs on its emulated NICs. In virtual time it repeats exactly, "
              "at any link rate.");
    puts(".SH VERBS");
    for (const struct verb *const *verb = verbs; *verb; verb++) {
        puts(".TP");
        roff_line("`rocelab-%s`(1)", (*verb)->name);
        roff_line("%s.", (*verb)->help);
    }
    puts(".SH EXIT STATUS");
    print_item("0", "Success, with warnings or without.");
    print_item("1", "The experiment failed or stalled. Its result is still written.");
    print_item("2", "Bad input, or a machine that cannot run it. The message has the remedy.");
    puts(".SH ENVIRONMENT");
    print_item("ROCELAB_NAME", "The default of `--name`.");
    print_item("ROCELAB_RUNTIME_DIR", "Where running fabrics keep their sockets, in place of "
                                      "/dev/shm/rocelab-UID.");
    print_files();
    print_tail("`rocelab-scenario`(5),");
}

static int print_scenario(struct problem *problem)
{
    char *settings = NULL;
    size_t length;
    FILE *out = open_memstream(&settings, &length);
    if (out)
        reference_write_settings(out);
    if (!out || fclose(out)) {
        free(settings);
        return FAIL_NO_MEMORY(problem);
    }
    print_head("scenario", 5, "a fabric, its workload and its faults, in JSON");
    puts(".SH DESCRIPTION");
    roff_line("A scenario is one JSON object. Only `topology` is required, and an unknown key is "
              "an error. Each setting below goes by the dotted path that `--set` takes, in which "
              "N is a place in a list, from 0. [Scenarios](scenarios.md) explains units and names. "
              "This one has eight hosts write to a ninth:");
    puts(".PP");
    roff_example("{\"topology\": {\"kind\": \"star\", \"hosts\": 9, \"rate\": \"100G\"},\n"
                 " \"workload\": [{\"kind\": \"incast\", \"to\": \"h0\", \"bytes\": \"10MB\"}]}");
    puts(".SH SETTINGS");
    roff_settings(settings);
    free(settings);
    print_tail("`rocelab`(1), `rocelab-check`(1),");
    return 0;
}

int man_print(const char *page, struct problem *problem)
{
    if (!page)
        print_overview();
    else if (strcmp(page, "scenario") == 0)
        return print_scenario(problem);
    else if (verb_named(page))
        print_verb(verb_named(page));
    else
        return FAIL(problem, "there is no page \"%s\"; name a verb, or scenario", page);
    return 0;
}
