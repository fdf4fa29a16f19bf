#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "core/warning.h"
#include "host/progress.h"
#include "lab/control.h"
#include "lab/entry.h"
#include "lab/runtime.h"
#include "options.h"
#include "telemetry/cells.h"

enum {
    RETRY_MICROSECONDS = 5000,
    TRIES_FOR_FABRIC = 400, /* a script may have started it only just now */
    CANNOT_RUN = 126,       /* these two as a shell has them */
    NOT_FOUND = 127,
};

static int reach_fabric(const char *name, struct problem *problem)
{
    char chosen[LONGEST_FABRIC_NAME + 1];
    int socket = runtime_connect(name, chosen, problem);
    for (int tries = 0; socket == RUNTIME_NONE_RUNS && tries < TRIES_FOR_FABRIC; tries++) {
        usleep(RETRY_MICROSECONDS);
        socket = runtime_connect(name, chosen, problem);
    }
    return socket;
}

static int await_listener(int socket, const char *where, struct problem *problem)
{
    const char *colon = strchr(where, ':');
    char *end = NULL;
    long port = colon && isdigit((unsigned char)colon[1]) ? strtol(colon + 1, &end, 10) : 0;
    if (port < 1 || port > UINT16_MAX || *end)
        return FAIL(problem, "expected HOST:PORT, as in h0:18515, found \"%s\"", where);
    char host[32];
    snprintf(host, sizeof(host), "%.*s", (int)(colon - where), where);
    for (long tries = 0;; tries++, usleep(RETRY_MICROSECONDS)) {
        if (tries == SILENT_WAIT_SECONDS * 1000000L / RETRY_MICROSECONDS)
            progress_mention_wait("exec", where);
        json_t *answer = control_ask(
            socket,
            json_pack("{sssosi}", "command", "listens", "host", json_text(host), "port", (int)port),
            NULL, problem);
        bool listens = json_is_true(json_object_get(answer, "listens"));
        json_decref(answer);
        if (!answer || listens)
            return answer ? 0 : -1;
    }
}

/* The length of the {hN} that begins at `at`, if one does. A shell's ${h0} is none. */
static size_t placeholder_at(const char *word, const char *at)
{
    size_t digits = strncmp(at, "{h", 2) == 0 ? strspn(at + 2, "0123456789") : 0;
    return digits && at[2 + digits] == '}' && (at == word || at[-1] != '$') ? digits + 3 : 0;
}

static int fill_in(char **word, const json_t *addresses, struct problem *problem)
{
    char *filled;
    size_t filled_length;
    int status = 0;
    FILE *stream = open_memstream(&filled, &filled_length);
    if (!stream)
        return FAIL_NO_MEMORY(problem);
    for (const char *at = *word; *at && !status;) {
        size_t length = placeholder_at(*word, at);
        const char *address =
            length ? json_string_value(json_object_getn(addresses, at + 1, length - 2)) : NULL;
        if (length && !address)
            status = FAIL(problem,
                          "%.*s: the fabric has no such host with an address; `rocelab ctl "
                          "status` lists those that it has",
                          (int)length, at);
        if (address)
            fputs(address, stream);
        else
            fputc(*at, stream);
        at += MAX(length, 1);
    }
    if (fclose(stream))
        return FAIL_NO_MEMORY(problem);
    *word = filled;
    return status;
}

static int move_in(int socket, const struct options *options, struct problem *problem)
{
    const struct word_list *listeners = &options->given[OPTION_WAIT_FOR];
    struct enclosures given = {0};
    json_t *place = control_ask(
        socket, json_pack("{ssso}", "command", "enter", "host", json_text(options->operand)),
        &given, problem);
    int status = place ? 0 : -1;
    for (char **word = options->program; !status && *word; word++)
        status = fill_in(word, json_object_get(place, "addresses"), problem);
    for (size_t i = 0; !status && i < listeners->count; i++)
        if (await_listener(socket, listeners->words[i], problem))
            status = FAIL_AT(problem, "--wait-for");
    status = status ? status : entry_make(place, &given, problem);
    json_decref(place);
    /* From here on the fabric's end ends the program, but it may have come meanwhile. */
    if (!status && poll(&(struct pollfd){socket, POLLIN}, 1, 0) > 0)
        return FAIL(problem, "the fabric has just ended; start it again");
    return status;
}

static int exec(const struct options *options, struct problem *problem)
{
    if (!options->program)
        return FAIL(problem, "exec needs a program, as in `rocelab exec %s -- ibv_devinfo`",
                    options->operand);
    int socket = reach_fabric(option_value(options, OPTION_NAME), problem);
    if (socket < 0 || move_in(socket, options, problem))
        return -1;
    execvp(options->program[0], options->program);
    int error = errno;
    fputs("rocelab: cannot start ", stderr);
    print_plain(stderr, options->program[0]);
    fprintf(stderr, " (%s); check the name after --\n", strerror(error));
    return error == ENOENT ? NOT_FOUND : CANNOT_RUN;
}

const struct verb exec_verb = {"exec",
                               "HOST",
                               "Run a program on a host of the running fabric",
                               TAKES(OPTION_NAME) | TAKES(OPTION_WAIT_FOR) | TAKES(OPTION_PROGRAM),
                               exec,
                               .program_help = "run it there; {h0} stands for h0's address"};
