#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "options.h"
#include "telemetry/table.h"

/* clang-format off */
static const struct verb *const verbs[] = {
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
};
/* clang-format on */

static void print_usage(FILE *out)
{
    fputs("rocelab: a software switch for RoCEv2, lossless or lossy\n\n", out);
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        fprintf(out, "  rocelab %s %-*s %s\n", verbs[i]->name, 21 - (int)strlen(verbs[i]->name),
                verbs[i]->operand, verbs[i]->help);
    fputs(
        "\n`rocelab VERB --help` lists a verb's options; `rocelab --version` gives the version.\n",
        out);
}

static int perform(const struct verb *verb, char **arguments, struct problem *problem)
{
    struct options options;
    int status = options_parse(&options, verb, arguments, problem);
    if (status == 0 && has_option(&options, OPTION_HELP))
        options_print_help(stdout, verb);
    else if (status == 0)
        status = verb->perform(&options, problem);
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
    for (size_t i = 0; i < COUNT_OF(verbs); i++)
        if (strcmp(word, verbs[i]->name) == 0)
            return perform(verbs[i], arguments + 1, problem);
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
    return EXIT_BAD_INPUT;
}
