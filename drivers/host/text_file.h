/* Reads a user's file whole. What is given back ends in a zero, and is to be freed. */
#pragma once

#include "core/problem.h"

/*
 * A file_loader: text_file_read, then text_file_decode. A null path is standard input. For a file
 * that cannot be read the problem gives the cause, but no remedy.
 */
char *text_file_load(const char *path, size_t *length, struct problem *problem);

/* The bytes as they are. */
char *text_file_read(const char *path, size_t *length, struct problem *problem);

/*
 * A copy with no byte order mark and no zero inside, in UTF-8 if the mark said UTF-16. Other bytes
 * stay as they are, since a comment may be in any encoding. `name` is for messages.
 */
char *text_file_decode(const char *name, const char *bytes, size_t *length,
                       struct problem *problem);
