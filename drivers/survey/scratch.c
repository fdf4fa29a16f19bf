#include "survey/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/folder.h"

#define BASE_VARIABLE "ROCELAB_RUNTIME_DIR"

/* The dot keeps it from being taken for a fabric. */
static bool make_in(struct scratch *scratch, const char *folder)
{
    if (snprintf(scratch->path, sizeof(scratch->path), "%s/.rocelab-doctor-XXXXXX", folder) <
            (int)sizeof(scratch->path) &&
        mkdtemp(scratch->path))
        return true;
    *scratch->path = '\0';
    return false;
}

/* In the folder that lab/runtime.c would use, or where it would make that. */
static bool make_among_fabrics(struct scratch *scratch)
{
    const char *chosen = getenv(BASE_VARIABLE);
    char base[PATH_MAX];
    struct stat facts;
    if (chosen && *chosen)
        snprintf(base, sizeof(base), "%s", chosen);
    else
        snprintf(base, sizeof(base), "/dev/shm/rocelab-%u", geteuid());
    if (lstat(base, &facts) == 0)
        return facts.st_uid == geteuid() && !(facts.st_mode & (S_IRWXG | S_IRWXO)) &&
               make_in(scratch, base);
    char *above = base;
    while (access(above, F_OK) && errno == ENOENT && strlen(above) > 1)
        above = dirname(above);
    return make_in(scratch, above);
}

void scratch_make(struct scratch *scratch)
{
    scratch->holds_fabrics = make_among_fabrics(scratch);
    if (!scratch->holds_fabrics)
        make_in(scratch, P_tmpdir);
}

void scratch_adopt(const struct scratch *scratch)
{
    if (scratch->holds_fabrics)
        setenv(BASE_VARIABLE, scratch->path, 1);
    if (*scratch->path) {
        setenv("RUNTIME_DIRECTORY", scratch->path, 1); /* DPDK's */
        setenv("OMPI_MCA_orte_tmpdir_base", scratch->path, 1);
    }
}

void scratch_remove(const struct scratch *scratch)
{
    if (*scratch->path)
        folder_remove(AT_FDCWD, scratch->path);
}
