#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "host/installation.h"
#include "options.h"
#include "telemetry/table.h"

/* clang-format off */
const struct verb *const verbs[] = {
    &run_verb,
    &sim_verb,
    &exec_verb,
    &top_verb,
    &ctl_verb,
    &compare_verb,
    &check_verb,
    &inspect_verb,
    &preflight_verb,
    &selftest_verb,
    &doctor_verb,
    &import_verb,
    &train_verb,
    &reference_verb,
    NULL,
};
/* clang-format on */

const struct verb *verb_named(const char *name)
{
    const struct verb *const *verb = verbs;
    while (*verb && strcmp((*verb)->name, name) != 0)
        verb++;
    return *verb;
}

/* For someone who has no source tree to look in. */
static void print_where_installed(FILE *out, const char *opening)
{
    char folder[PATH_MAX];
    if (installation_find_shared(folder))
        fprintf(out, "%sconfig/, doc/ and testbed/ are in %s\n", opening, folder);
}

static bool names_shipped_file(const char *message)
{
    return fnmatch("*[ `\"]@(config|doc|testbed|tests/data)/*", message, FNM_EXTMATCH) == 0;
}

static void print_usage(FILE *out)
{
    fputs("rocelab: " ROCELAB_SUMMARY "\n\n", out);
    for (const struct verb *const *verb = verbs; *verb; verb++)
        fprintf(out, "  rocelab %s %-*s %s\n", (*verb)->name, 21 - (int)strlen((*verb)->name),
                (*verb)->operand, (*verb)->help);
    fputs(
        "\n`rocelab VERB --help` lists a verb's options; `rocelab --version` gives the version.\n",
        out);
    print_where_installed(out, "For examples, the manual and labs: ");
}

static int perform(const struct verb *verb, char **arguments, struct problem *problem)
{
    struct options options;
    int status = options_parse(&options, verb, arguments, problem);
    if (status == 0 && has_option(&options, OPTION_HELP))
        options_print_help(stdout, verb);
    else if (status == 0)
        status = verb->perform(&options, problem);
    if (status >= 0 && verb == &doctor_verb && !has_option(&options, OPTION_JSON))
        print_where_installed(stdout, "\n"); /* its remedies name them */
    options_release(&options);
    return status;
}

static int dispatch(char **arguments, struct problem *problem)
{
    const char *word = arguments[0];
    if (!word) {
        print_usage(stderr);
        return EXIT_BAD_INPUT;
    }
    if (verb_named(word))
        return perform(verb_named(word), arguments + 1, problem);
    if (strcmp(word, "--version") == 0)
        puts("rocelab " ROCELAB_VERSION);
    else if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        print_usage(stdout);
    else
        return FAIL(problem, "there is no verb \"%s\"; see `rocelab --help`", word);
    return EXIT_DONE;
}

/* A standard stream that was left closed would become one of our own files. */
static void undo_inheritance(void)
{
    signal(SIGCHLD, SIG_DFL);
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", O_RDONLY); /* so writing to it still fails */
}

int main(int count, char **arguments)
{
    struct problem problem = {""};
    undo_inheritance();
    int status = dispatch(arguments + (count > 0), &problem);
    if (status >= 0 && (fflush(stdout) || ferror(stdout)))
        status = FAIL(&problem, "cannot write to standard output (%s)", strerror(errno));
    if (status >= 0)
        return status;
    fputs("rocelab: ", stderr);
    print_plain(stderr, problem.text);
    fputc('\n', stderr);
    if (names_shipped_file(problem.text))
        print_where_installed(stderr, "rocelab: ");
    return EXIT_BAD_INPUT;
}
