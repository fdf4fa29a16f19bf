#include "lab/runtime.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/cleaner.h"
#include "host/folder.h"
#include "host/local_socket.h"
#include "host/processes.h"

#define BASE_VARIABLE "ROCELAB_RUNTIME_DIR"
#define RESULT_SUFFIX ".result"
/* A link to the result that the last detached fabric has, or will have. */
#define LATEST ".latest"
/* Where a fabric's folder is while it is made or removed, so that none is ever left half done. */
#define LIMBO ".limbo"
/* In that folder: its process's number. It is locked until the cleaner has done its work. */
#define OWNER ".owner"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"

enum {
    FILE_NAME_BYTES = LONGEST_FABRIC_NAME + sizeof(RESULT_SUFFIX),
    LOCK_TRIES = 1000,
    LOCK_TRY_MICROSECONDS = 10000,
};

static bool is_name(const char *name)
{
    return *name && strlen(name) <= LONGEST_FABRIC_NAME && !name[strspn(name, NAME_LETTERS)];
}

int runtime_check_name(const char *name, struct problem *problem)
{
    if (!name || is_name(name))
        return 0;
    return FAIL(problem,
                "--name: \"%s\" cannot name a fabric; use up to %d letters, digits, - and _", name,
                LONGEST_FABRIC_NAME);
}

/* Locked, so that nobody sees a fabric that is half made. It is in memory, as counters live there.
 */
static int open_base(char path[PATH_MAX], struct problem *problem)
{
    const char *chosen = getenv(BASE_VARIABLE);
    char wanted[PATH_MAX];
    struct stat facts;
    if (chosen && *chosen)
        snprintf(wanted, sizeof(wanted), "%s", chosen);
    else
        snprintf(wanted, sizeof(wanted), "/dev/shm/rocelab-%u", geteuid());
    int base = folder_make(AT_FDCWD, wanted);
    if (base < 0 || !realpath(wanted, path))
        problem_describe(problem, "cannot use %s (%s)", wanted, strerror(errno));
    else if (fstat(base, &facts) || facts.st_uid != geteuid())
        problem_describe(problem, "%s is another user's, and so are its fabrics", wanted);
    else if (facts.st_mode & (S_IRWXG | S_IRWXO))
        problem_describe(problem, "other users can reach %s", wanted);
    else if (flock(base, LOCK_EX))
        problem_describe(problem, "cannot lock %s (%s)", wanted, strerror(errno));
    else
        return base;
    problem_add_remedy(problem, "set " BASE_VARIABLE " to a folder of your own, with mode 700");
    if (base >= 0)
        close(base);
    return -1;
}

/* Only a folder with a control socket is ours, whatever else the user keeps beside it. */
static int open_fabric(int base, const char *name)
{
    struct stat facts;
    int folder =
        is_name(name) ? openat(base, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1;
    if (folder >= 0 && (fstatat(folder, CONTROL_SOCKET_NAME, &facts, AT_SYMLINK_NOFOLLOW) ||
                        !S_ISSOCK(facts.st_mode))) {
        close(folder);
        return -1;
    }
    return folder;
}

static const char *result_file(const char *name, char file[FILE_NAME_BYTES])
{
    snprintf(file, FILE_NAME_BYTES, "%.*s" RESULT_SUFFIX, LONGEST_FABRIC_NAME, name);
    return file;
}

/* Empty if there is none. */
static const char *latest_result(int base, char file[FILE_NAME_BYTES])
{
    ssize_t length = readlinkat(base, LATEST, file, FILE_NAME_BYTES - 1);
    file[MAX(length, 0)] = '\0';
    return file;
}

static void forget_result(int base, const char *file)
{
    char latest[FILE_NAME_BYTES];
    if (strcmp(latest_result(base, latest), file) == 0)
        unlinkat(base, LATEST, 0);
    unlinkat(base, file, 0);
}

static void remove_fabric(int base, const char *name)
{
    folder_remove(base, LIMBO);
    folder_remove(base, renameat(base, name, base, LIMBO) ? name : LIMBO);
}

static bool await_lock(int file)
{
    for (int tries = 0; flock(file, LOCK_EX | LOCK_NB); tries++, usleep(LOCK_TRY_MICROSECONDS))
        if (tries == LOCK_TRIES)
            return false;
    return true;
}

/* For one that was killed, this waits until all that it had is free for the next. */
static bool has_died(int folder)
{
    char number[16] = "";
    int owner = openat(folder, OWNER, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_dead = flock(folder, LOCK_EX | LOCK_NB) == 0 ||
                   (owner >= 0 && read(owner, number, sizeof(number) - 1) > 0 &&
                    process_is_doomed((pid_t)strtol(number, NULL, 10)) && await_lock(folder)) ||
                   flock(folder, LOCK_EX | LOCK_NB) == 0; /* it may have gone while we looked */
    if (owner >= 0) {
        if (is_dead)
            await_lock(owner);
        close(owner);
    }
    return is_dead;
}

/* Returns the names of those that run. */
static json_t *sweep(int base)
{
    char file[FILE_NAME_BYTES];
    json_t *running = json_array();
    struct dirent **entries = NULL;
    folder_remove(base, LIMBO);
    int count = scandirat(base, ".", &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        int folder = open_fabric(base, name);
        if (folder >= 0 && has_died(folder)) {
            forget_result(base, result_file(name, file));
            remove_fabric(base, name);
        } else if (folder >= 0) {
            json_array_append_new(running, json_string(name));
        }
        if (folder >= 0)
            close(folder);
        free(entries[i]);
    }
    free(entries);
    return running;
}

static void sweep_up(const void *path)
{
    int base = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (base >= 0 && flock(base, LOCK_EX) == 0)
        json_decref(sweep(base));
}

static void entrust(struct runtime *runtime)
{
    char base[PATH_MAX];
    snprintf(base, sizeof(base), "%.*s", (int)(strrchr(runtime->path, '/') - runtime->path),
             runtime->path);
    folder_write(runtime->folder, OWNER, "%d\n", getpid());
    int owner = openat(runtime->folder, OWNER, O_RDONLY | O_CLOEXEC);
    flock(owner, LOCK_EX);
    runtime->chore = cleaner_add((struct chore){.finish = sweep_up}, base, strlen(base) + 1, owner);
    if (owner >= 0)
        close(owner);
}

static const char *chosen_name(const char *name)
{
    const char *inherited = getenv(NAME_VARIABLE);
    return name || !inherited || !*inherited ? name : inherited;
}

static int claim(struct runtime *runtime, struct problem *problem)
{
    char file[FILE_NAME_BYTES];
    if (faccessat(runtime->base, runtime->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        return FAIL(problem,
                    "--name: a fabric called %s is running; choose another name, or end it with "
                    "`rocelab ctl stop --name %s`",
                    runtime->name, runtime->name);
    runtime->folder = folder_make(runtime->base, LIMBO);
    int listener = runtime->folder >= 0 && flock(runtime->folder, LOCK_EX) == 0
                       ? local_listen(runtime->folder, CONTROL_SOCKET_NAME, SOCK_STREAM)
                       : -1;
    if (listener >= 0)
        entrust(runtime);
    if (listener < 0 || renameat(runtime->base, LIMBO, runtime->base, runtime->name)) {
        problem_describe(problem,
                         "cannot make a socket in %s (%s); set " BASE_VARIABLE " to another place",
                         runtime->path, strerror(errno));
        enclosures_close(&(struct enclosures){{listener, runtime->folder}, 2});
        folder_remove(runtime->base, LIMBO);
        return runtime->folder = -1;
    }
    unlinkat(runtime->base, result_file(runtime->name, file), 0);
    if (runtime->keeps_result) {
        unlinkat(runtime->base, LATEST, 0);
        runtime->keeps_result = symlinkat(file, runtime->base, LATEST) == 0;
    }
    return listener;
}

int runtime_claim(struct runtime *runtime, const char *name, bool keeps_result,
                  struct problem *problem)
{
    *runtime = (struct runtime){.folder = -1, .keeps_result = keeps_result};
    if ((runtime->base = open_base(runtime->path, problem)) < 0)
        return -1;
    json_decref(sweep(runtime->base));
    /* A fabric's own programs have its name in their environment, and may start another. */
    const char *wanted = chosen_name(name);
    if (name || (wanted && is_name(wanted) && faccessat(runtime->base, wanted, F_OK, 0)))
        snprintf(runtime->name, sizeof(runtime->name), "%s", wanted);
    else
        snprintf(runtime->name, sizeof(runtime->name), "%d", getpid());
    size_t length = strlen(runtime->path);
    snprintf(runtime->path + length, sizeof(runtime->path) - length, "/%s", runtime->name);
    int listener = claim(runtime, problem);
    flock(runtime->base, LOCK_UN);
    return listener;
}

/* An empty file, which takes no room, tells of a result that did not fit. */
static void keep(int base, const char *file, const json_t *result)
{
    char *text = json_dumps(result, JSON_REAL_PRECISION(15));
    if (!text || !folder_write(base, LIMBO, "%s\n", text) || renameat(base, LIMBO, base, file)) {
        folder_remove(base, LIMBO);
        folder_write(base, file, "%s", "");
    }
    free(text);
}

void runtime_begin_release(struct runtime *runtime)
{
    if (runtime->folder >= 0)
        flock(runtime->base, LOCK_EX);
}

void runtime_release(struct runtime *runtime, const json_t *result)
{
    char file[FILE_NAME_BYTES];
    if (runtime->folder >= 0) {
        bool keeps = result && runtime->keeps_result;
        result_file(runtime->name, file);
        if (!keeps)
            forget_result(runtime->base, file);
        remove_fabric(runtime->base, runtime->name);
        if (keeps)
            keep(runtime->base, file, result);
    }
    cleaner_forget(&runtime->chore);
    enclosures_close(&(struct enclosures){{runtime->base, runtime->folder}, 2});
    runtime->base = runtime->folder = -1;
}

static int connect_among(int base, const json_t *running, const char *name, char *chosen,
                         struct problem *problem)
{
    char *names = json_dumps(running, 0);
    size_t count = json_array_size(running);
    if (!name && count == 1)
        name = json_string_value(json_array_get(running, 0));
    snprintf(chosen, LONGEST_FABRIC_NAME + 1, "%s", name ? name : "");
    int folder = name ? open_fabric(base, name) : -1;
    int status =
        folder < 0 ? RUNTIME_NONE_RUNS : local_connect(folder, CONTROL_SOCKET_NAME, SOCK_STREAM);
    if (!count)
        problem_describe(problem, "no fabric of yours is running; start one with `rocelab run FILE "
                                  "--detach`, as the same user");
    else if (!name)
        status = FAIL(problem, "several fabrics are running; choose one of %s with --name", names);
    else if (folder < 0)
        problem_describe(problem, "no fabric called %s is running; choose one of %s with --name",
                         name, names);
    else if (status < 0)
        problem_describe(problem, "cannot reach the fabric %s (%s); it may be ending, so try again",
                         name, strerror(errno));
    if (folder >= 0)
        close(folder);
    free(names);
    return status;
}

/* With "", the last detached fabric's. Empty if there can be none. */
static const char *kept_result(int base, const char *name, char file[FILE_NAME_BYTES])
{
    *file = '\0';
    return !*name ? latest_result(base, file) : is_name(name) ? result_file(name, file) : file;
}

int runtime_connect(const char *name, char chosen[LONGEST_FABRIC_NAME + 1], struct problem *problem)
{
    char path[PATH_MAX];
    int base = runtime_check_name(name, problem) ? -1 : open_base(path, problem);
    if (base < 0)
        return -1;
    json_t *running = sweep(base);
    int status = connect_among(base, running, chosen_name(name), chosen, problem);
    char file[FILE_NAME_BYTES];
    struct stat facts;
    if (status == RUNTIME_NONE_RUNS &&
        fstatat(base, kept_result(base, chosen, file), &facts, 0) == 0 && !facts.st_size)
        problem_describe(problem,
                         "the fabric has ended, and could not write its result to %s/%s; free some "
                         "space there, or wait for it with `rocelab ctl wait`",
                         path, file);
    json_decref(running);
    close(base);
    return status;
}

json_t *runtime_collect(const char *name)
{
    char path[PATH_MAX];
    char file[FILE_NAME_BYTES];
    struct problem unused;
    int base = open_base(path, &unused);
    if (base < 0)
        return NULL;
    int descriptor = openat(base, kept_result(base, name, file), O_RDONLY | O_CLOEXEC);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    json_t *result = stream ? json_loadf(stream, 0, NULL) : NULL;
    if (stream) {
        forget_result(base, file);
        fclose(stream);
    }
    close(base);
    return result;
}
