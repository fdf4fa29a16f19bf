#include "host/outputs.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/warning.h"
#include "telemetry/cells.h"

enum {
    WRITE_BUFFER_BYTES = 1 << 18
};

/* By its inode, or if it is yet to be made, by its folder's and its name. */
struct known_file {
    struct known_file *next;
    dev_t device;
    ino_t inode;
    char name[NAME_MAX + 1];
};

struct made_folder {
    struct made_folder *next;
    char path[PATH_MAX];
};

/* False for pipes and devices too, which any number may share. */
static bool identify(const char *path, struct known_file *file)
{
    char folder[PATH_MAX];
    struct stat status;
    *file = (struct known_file){0};
    if (stat(path, &status)) {
        if (!draft_find_target(path, folder))
            return false;
        char *name = basename(folder);
        snprintf(file->name, sizeof(file->name), "%.*s", NAME_MAX, name);
        *name = '\0';
        if (stat(*folder ? folder : ".", &status))
            return false;
    }
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return *file->name || S_ISREG(status.st_mode);
}

void outputs_protect(struct outputs *outputs, const char *path)
{
    struct known_file *file = ARENA_ARRAY(&outputs->arena, struct known_file, 1);
    if (!file || !identify(path, file))
        return;
    file->next = outputs->files;
    outputs->files = file;
}

int outputs_check_unused(const struct outputs *outputs, const char *path, struct problem *problem)
{
    struct known_file asked;
    if (!identify(path, &asked))
        return 0;
    for (const struct known_file *file = outputs->files; file; file = file->next)
        if (file->device == asked.device && file->inode == asked.inode &&
            strcmp(file->name, asked.name) == 0)
            return FAIL(problem, "this run reads or writes %s already; choose another name", path);
    return 0;
}

static const char *remedy_for(int error)
{
    switch (error) {
    case ENOSPC:
    case EDQUOT:
        return "free some disk space";
    case EFBIG:
        return "raise `ulimit -f`, or write less";
    case ENXIO:
        return "start the FIFO's reader first";
    case EPIPE:
    case EAGAIN:
        return "keep its reader reading";
    case ENOMEM:
        return "make the run shorter";
    default:
        return "choose a file in a folder you can write to";
    }
}

static int fail_to_write(const char *name, struct problem *problem)
{
    return FAIL(problem, "cannot write %s (%s); %s", name, strerror(errno), remedy_for(errno));
}

int output_open(struct output *output, const char *path, unsigned habits, struct problem *problem)
{
    snprintf(output->name, sizeof(output->name), "%s", path);
    return draft_open(&output->draft, path, habits) ? 0 : fail_to_write(path, problem);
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

static struct output *add_output(struct outputs *outputs, struct problem *problem)
{
    struct output *output = ARENA_ARRAY(&outputs->arena, struct output, 1);
    if (!output) {
        (void)FAIL_NO_MEMORY(problem);
        return NULL;
    }
    output->next = outputs->opened;
    return outputs->opened = output;
}

static int refuse_dash(const char *path, struct problem *problem)
{
    if (strcmp(path, "-") != 0)
        return 0;
    return FAIL(problem, "standard output is taken by the result; name a file or a FIFO instead "
                         "of -, or write ./- if that is its name");
}

static struct output *open_as(struct outputs *outputs, const char *path, unsigned habits,
                              struct problem *problem)
{
    char name[PATH_MAX];
    name_for_variant(path, outputs->variant, name);
    struct output *output = add_output(outputs, problem);
    if (!output || refuse_dash(path, problem) || outputs_check_unused(outputs, name, problem) ||
        output_open(output, name, habits, problem))
        return NULL;
    setvbuf(output->draft.stream, ARENA_ARRAY(&outputs->arena, char, WRITE_BUFFER_BYTES), _IOFBF,
            WRITE_BUFFER_BYTES);
    outputs_protect(outputs, name);
    return output;
}

struct output *outputs_open(struct outputs *outputs, const char *path, struct problem *problem)
{
    return open_as(outputs, path, 0, problem);
}

struct output *outputs_open_capture(struct outputs *outputs, const char *path,
                                    struct problem *problem)
{
    return open_as(outputs, path, outputs->is_live ? DRAFT_GROWS : 0, problem);
}

static int make_folder(struct outputs *outputs, const char *path, struct problem *problem)
{
    if (mkdir(path, 0777))
        return errno == EEXIST ? 0
                               : FAIL(problem,
                                      "cannot make the folder %s (%s); choose one in a folder you "
                                      "can write to",
                                      path, strerror(errno));
    /* Other variants may be using it at this moment, and their files have no names yet. */
    struct made_folder *made =
        outputs->variant ? NULL : ARENA_ARRAY(&outputs->arena, struct made_folder, 1);
    if (made) {
        snprintf(made->path, sizeof(made->path), "%s", path);
        made->next = outputs->folders;
        outputs->folders = made;
    }
    return 0;
}

struct output *outputs_open_in(struct outputs *outputs, const char *folder, const char *name,
                               struct problem *problem)
{
    char path[PATH_MAX];
    if (refuse_dash(folder, problem) || make_folder(outputs, folder, problem))
        return NULL;
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return outputs_open(outputs, path, problem);
}

struct output *outputs_take_standard_output(struct outputs *outputs, struct problem *problem)
{
    struct output *output = add_output(outputs, problem);
    if (!output)
        return NULL;
    snprintf(output->name, sizeof(output->name), "standard output");
    if (draft_open_standard_output(&output->draft))
        return output;
    fail_to_write(output->name, problem);
    return NULL;
}

void output_begin(struct output *output)
{
    output->has_begun = true;
    draft_begin(&output->draft);
}

void outputs_begin(struct outputs *outputs)
{
    for (struct output *output = outputs->opened; output; output = output->next)
        output_begin(output);
}

void outputs_abandon(struct outputs *outputs)
{
    for (struct output *output = outputs->opened; output; output = output->next)
        output->has_begun = false;
}

/* Returns the first for which it failed, or NULL. */
static struct output *do_to_all(struct output *const *group, size_t count,
                                bool (*step)(struct draft *draft))
{
    for (size_t i = 0; i < count; i++) {
        if (!group[i] || !group[i]->has_begun)
            continue;
        if (!group[i]->error && !step(&group[i]->draft))
            group[i]->error = errno;
        if (group[i]->error)
            return group[i];
    }
    return NULL;
}

bool outputs_close(struct output *const *group, size_t count, json_t *warnings)
{
    const struct output *failed = do_to_all(group, count, draft_finish);
    if (!failed)
        failed = do_to_all(group, count, draft_publish);
    if (failed)
        warn_about(warnings, WRITE_FAILED, failed->name, "it could not be written (%s), and %s; %s",
                   strerror(failed->error),
                   failed->draft.way == DRAFT_DIRECT ? "is incomplete"
                                                     : "what was there has been kept",
                   remedy_for(failed->error));
    for (size_t i = 0; i < count; i++)
        if (group[i])
            draft_close(&group[i]->draft);
    return !failed;
}

int outputs_check_written(const json_t *warnings, struct problem *problem)
{
    for (size_t i = 0; i < json_array_size(warnings); i++) {
        const json_t *warning = json_array_get(warnings, i);
        if (strcmp(text_at(warning, "code"), WRITE_FAILED) == 0)
            return FAIL(problem, "%s: %s", text_at(warning, "where"), text_at(warning, "message"));
    }
    return 0;
}

void outputs_release(struct outputs *outputs)
{
    for (struct output *output = outputs->opened; output; output = output->next)
        draft_close(&output->draft);
    for (const struct made_folder *folder = outputs->folders; folder; folder = folder->next)
        rmdir(folder->path);
    arena_release(&outputs->arena);
    *outputs = (struct outputs){0};
}
