#include "host/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/warning.h"

enum {
    WRITE_BUFFER_BYTES = 1 << 18
};

struct known_file {
    struct known_file *next;
    dev_t device;
    ino_t inode;
    int descriptor; /* of an output that is still to be emptied, else -1 */
    bool created;
    char path[PATH_MAX];
};

static struct known_file *remember(struct outputs *outputs, const struct stat *status)
{
    struct known_file *file = ARENA_ARRAY(&outputs->arena, struct known_file, 1);
    if (!file)
        return NULL;
    file->next = outputs->files;
    file->device = status->st_dev;
    file->inode = status->st_ino;
    file->descriptor = -1;
    return outputs->files = file;
}

static bool is_known(const struct outputs *outputs, const struct stat *status)
{
    for (const struct known_file *file = outputs->files; file; file = file->next)
        if (file->device == status->st_dev && file->inode == status->st_ino)
            return true;
    return false;
}

void outputs_protect(struct outputs *outputs, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        remember(outputs, &status);
}

int outputs_check_unused(const struct outputs *outputs, const char *path, struct problem *problem)
{
    struct stat status;
    if (stat(path, &status) == 0 && is_known(outputs, &status))
        return FAIL(problem, "this run reads or writes %s already; choose another name", path);
    return 0;
}

static void name_for_variant(const char *path, unsigned variant, char *name)
{
    struct stat status;
    const char *dot = strrchr(path, '.');
    int stem = (int)(dot && !strchr(dot, '/') ? (size_t)(dot - path) : strlen(path));
    if (!variant || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        snprintf(name, PATH_MAX, "%s", path);
    else
        snprintf(name, PATH_MAX, "%.*s-%u%s", stem, path, variant, path + stem);
}

FILE *outputs_open(struct outputs *outputs, const char *path, struct problem *problem)
{
    char name[PATH_MAX];
    struct stat status;
    name_for_variant(path, outputs->variant, name);
    bool existed = stat(name, &status) == 0;
    if (outputs_check_unused(outputs, name, problem))
        return NULL;
    int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    if (!stream) {
        problem_describe(problem,
                         "cannot write %s (%s); choose a file in a folder you can write to", name,
                         strerror(errno));
        return NULL;
    }
    setvbuf(stream, ARENA_ARRAY(&outputs->arena, char, WRITE_BUFFER_BYTES), _IOFBF,
            WRITE_BUFFER_BYTES);
    bool regular = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
    struct known_file *file = regular ? remember(outputs, &status) : NULL;
    if (file) {
        file->descriptor = descriptor;
        file->created = !existed;
        memcpy(file->path, name, sizeof(name));
    }
    return stream;
}

FILE *outputs_open_in(struct outputs *outputs, const char *folder, const char *name,
                      struct problem *problem)
{
    char path[PATH_MAX];
    struct stat status;
    bool is_new = mkdir(folder, 0777) == 0;
    if (!is_new && errno != EEXIST) {
        problem_describe(problem,
                         "cannot make the folder %s (%s); choose one in a folder you can write to",
                         folder, strerror(errno));
        return NULL;
    }
    struct known_file *made =
        is_new && stat(folder, &status) == 0 ? remember(outputs, &status) : NULL;
    if (made) {
        made->created = true;
        snprintf(made->path, sizeof(made->path), "%s", folder);
    }
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return outputs_open(outputs, path, problem);
}

bool outputs_is_plain(FILE *file)
{
    struct stat status;
    return fstat(fileno(file), &status) == 0 && S_ISREG(status.st_mode);
}

void outputs_begin(struct outputs *outputs)
{
    for (struct known_file *file = outputs->files; file; file = file->next) {
        /* A failure here shows when the file is written. */
        if (file->descriptor >= 0 && ftruncate(file->descriptor, 0) == 0)
            file->descriptor = -1;
        file->created = false;
    }
}

bool outputs_close(FILE *file, const char *path, json_t *warnings)
{
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    warn_about(warnings, "write_failed", path, "the file is incomplete; free some disk space");
    return false;
}

void outputs_release(struct outputs *outputs)
{
    for (const struct known_file *file = outputs->files; file; file = file->next)
        if (file->created)
            remove(file->path);
    arena_release(&outputs->arena);
}
