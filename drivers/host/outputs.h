/* The files that a run writes. None of them may be one that it reads, or another of them. */
#pragma once

#include <jansson.h>

#include "core/arena.h"
#include "core/problem.h"
#include "host/draft.h"

#define WRITE_FAILED "write_failed" /* a warning's code */

struct output {
    struct draft draft;
    char name[PATH_MAX]; /* as the user knows it */
    int error;           /* an errno, from a writer that goes past the stream */
    bool has_begun;
    struct output *next;
};

struct outputs {
    unsigned variant; /* from 1 under `compare`, which turns out.pcap into out-1.pcap; else 0 */
    bool is_live;
    struct known_file *files;
    struct output *opened;
    struct made_folder *folders;
    struct arena arena;
};

/* One that belongs to no run's outputs. Close its draft even after a failure. */
int output_open(struct output *output, const char *path, unsigned habits, struct problem *problem);

/* Marks a file as one that must not be overwritten. It need not exist yet. */
void outputs_protect(struct outputs *outputs, const char *path);

/* Fails if the run reads or writes that file. */
int outputs_check_unused(const struct outputs *outputs, const char *path, struct problem *problem);

/* Opens a file for writing, but leaves what it holds. NULL on failure. */
struct output *outputs_open(struct outputs *outputs, const char *path, struct problem *problem);

/* The same in a folder, which is made if need be. */
struct output *outputs_open_in(struct outputs *outputs, const char *folder, const char *name,
                               struct problem *problem);

/* The same for frames, which in a live run can be read as they come. */
struct output *outputs_open_capture(struct outputs *outputs, const char *path,
                                    struct problem *problem);

/* See draft_open_standard_output. */
struct output *outputs_take_standard_output(struct outputs *outputs, struct problem *problem);

/* Once nothing else can keep the run from starting. */
void output_begin(struct output *output);
void outputs_begin(struct outputs *outputs);

/* As if they had never begun. */
void outputs_abandon(struct outputs *outputs);

/*
 * Closes files that belong together, some of which may be NULL. They replace the old ones only if
 * they have begun, and all are whole. False, with a warning, if one is not.
 */
bool outputs_close(struct output *const *group, size_t count, json_t *warnings);

/* Fails with the first such warning, if there is one. */
int outputs_check_written(const json_t *warnings, struct problem *problem);

/* What was not closed is thrown away, and so are folders that were made for nothing. */
void outputs_release(struct outputs *outputs);
