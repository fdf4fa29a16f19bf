#include "host/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/cleaner.h"
#include "host/processes.h"
#include "scenario/document.h"
#include "telemetry/benchmarks.h"

#define FIGURES_VARIABLE "ROCELAB_FIGURES"

enum {
    PATIENCE_STEPS = 500,
    MAX_FIGURES = 200,
};

void program_prepare(struct program *program, char **arguments, const char *variant,
                     bool quiet_stdout)
{
    *program =
        (struct program){.arguments = arguments, .variant = variant, .quiet_stdout = quiet_stdout};
    program->is_overheard = variant || quiet_stdout || !isatty(STDOUT_FILENO);
    sched_getaffinity(0, sizeof(program->cores), &program->cores);
}

static int create_figures_file(struct program *program, struct problem *problem)
{
    const char *folder = getenv("TMPDIR");
    snprintf(program->figures_path, sizeof(program->figures_path), "%s/rocelab-figures-XXXXXX",
             folder && *folder ? folder : "/tmp");
    int file = mkstemp(program->figures_path);
    if (file < 0)
        return FAIL(problem, "cannot create %s (%s); set TMPDIR to a folder you can write to",
                    program->figures_path, strerror(errno));
    close(file);
    program->chores[FIGURES_CHORE] = cleaner_add_path(program->figures_path);
    return 0;
}

/* Its descendants lose their parents and may leave its group, but they keep its environment. */
struct family {
    pid_t session; /* which a daemon leaves, since it means to stay */
    char mark[CHORE_BYTES - sizeof(pid_t)];
};

static bool is_of_family(pid_t process, const void *facts)
{
    const struct family *family = facts;
    return getsid(process) == family->session && process_has_variable(process, family->mark);
}

static bool signal_family(const void *family, int descriptor, int number)
{
    (void)descriptor;
    return processes_signal(is_of_family, family, number);
}

static void entrust_family(struct program *program)
{
    struct family family = {getsid(0)};
    if (snprintf(family.mark, sizeof(family.mark), FIGURES_VARIABLE "=%s", program->figures_path) <
        (int)sizeof(family.mark))
        program->chores[FAMILY_CHORE] =
            cleaner_add((struct chore){signal_family}, &family, sizeof(family), NO_DESCRIPTOR);
}

static void clear_away(struct program *program)
{
    unlink(program->figures_path);
    for (size_t i = 0; i < COUNT_OF(program->chores); i++)
        cleaner_forget(&program->chores[i]);
}

static pid_t target_of(const struct program *program)
{
    return program->has_own_group ? -program->pid : program->pid;
}

/* In the child. Reports a failed exec through `report`, which a successful one closes. */
static _Noreturn void become_program(const struct program *program, int output, int report)
{
    if (program->has_own_group)
        setpgid(0, 0);
    sched_setaffinity(0, sizeof(program->cores), &program->cores);
    dup2(output, STDOUT_FILENO);
    /* DPDK opens its descriptors without O_CLOEXEC. */
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    execvp(program->arguments[0], program->arguments);
    int error = errno;
    _exit(write(report, &error, sizeof(error)) < 0 ? 126 : 127);
}

/* Returns an errno. */
static int launch(struct program *program, int output)
{
    int report[2];
    if (pipe2(report, O_CLOEXEC))
        return errno;
    program->pid = fork_dependent(SIGTERM);
    if (program->pid == 0)
        become_program(program, output, report[1]);
    int error = program->pid < 0 ? errno : 0;
    close(report[1]);
    if (!error && read(report[0], &error, sizeof(error)) > 0)
        waitpid(program->pid, NULL, 0);
    close(report[0]);
    return error;
}

static int launch_overheard(struct program *program)
{
    int output = overhear_start(
        &program->output, program->quiet_stdout ? STDERR_FILENO : STDOUT_FILENO, &program->cores);
    if (output < 0)
        return errno;
    int error = launch(program, output);
    close(output);
    if (error)
        json_decref(overhear_finish(&program->output));
    return error;
}

int program_start(struct program *program, struct problem *problem)
{
    if (create_figures_file(program, problem))
        return -1;
    setenv(FIGURES_VARIABLE, program->figures_path, 1);
    entrust_family(program);
    if (program->variant)
        setenv("ROCELAB_VARIANT", program->variant, 1);
    /* A group of its own lets us end its children too, but would cut it off from the terminal. */
    program->has_own_group = !isatty(STDIN_FILENO);

    int error = program->is_overheard ? launch_overheard(program) : launch(program, STDOUT_FILENO);
    program->running = !error;
    if (!error) {
        program->chores[GROUP_CHORE] = cleaner_add_processes(target_of(program));
        return 0;
    }
    clear_away(program);
    return FAIL(problem, "cannot start %s (%s); check the name after --", program->arguments[0],
                strerror(error));
}

bool program_is_running(struct program *program)
{
    int status;
    if (program->running && waitpid(program->pid, &status, WNOHANG) == program->pid) {
        program->running = false;
        program->exit_status = exit_status_of(status);
    }
    return program->running;
}

void program_stop(struct program *program, void (*pause)(void *context), void *context)
{
    for (int step = 0; program_is_running(program); step++) {
        if (step == 0 || step == PATIENCE_STEPS)
            kill(target_of(program), step ? SIGKILL : SIGTERM);
        pause(context);
    }
}

/* Lines of NAME=VALUE. A value is a number if it reads as one, and otherwise text. */
static json_t *read_figures(const char *path)
{
    json_t *figures = json_object();
    FILE *file = fopen(path, "re");
    char *line = NULL;
    size_t room = 0;
    while (file && json_object_size(figures) < MAX_FIGURES && getline(&line, &room, file) > 0) {
        const char *equals = strchr(line, '=');
        if (!equals)
            continue;
        size_t length = strcspn(equals + 1, "\r\n");
        json_t *value = document_value(equals + 1, length);
        if (!json_is_number(value)) {
            json_decref(value);
            value = json_stringn(equals + 1, length);
        }
        json_object_setn_new(figures, line, (size_t)(equals - line), value);
    }
    free(line);
    if (file)
        fclose(file);
    return figures;
}

json_t *program_report(struct program *program)
{
    json_t *figures = read_figures(program->figures_path);
    clear_away(program);
    json_t *report = json_pack("{siso}", "exit", program->exit_status, "figures", figures);
    json_t *output = program->is_overheard ? overhear_finish(&program->output) : NULL;
    benchmarks_add(report, json_string_value(output));
    json_decref(output);
    return report;
}
