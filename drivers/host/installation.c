#include "host/installation.h"

#include <libgen.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/text.h"
#include "install_paths.h"

const char installation_configured_shared[] = SHARED_FOLDER;

static char command[PATH_MAX];
static const char *command_folder = ".";

/* In a chroot, a new mount namespace would have it named from the machine's own root. */
__attribute__((constructor)) static void note_command(void)
{
    if (readlink("/proc/self/exe", command, sizeof(command) - 1) > 0)
        command_folder = dirname(command);
}

static bool find_from_command(const char *folder, const char *name, char path[PATH_MAX])
{
    char guess[PATH_MAX] = "";
    APPEND(guess, "%s/%s/%s", command_folder, folder, name);
    return realpath(guess, path);
}

int installation_find_library(const char *driver, char path[PATH_MAX], struct problem *problem)
{
    char built[64];
    char name[64];
    snprintf(built, sizeof(built), "../drivers/%s", driver);
    snprintf(name, sizeof(name), "librocelab-%s.so", driver);
    /* The last serves for a copy made by hand, whatever the libdir. */
    const char *const folders[] = {built, LIBRARIES_FROM_COMMAND, "../lib/rocelab"};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (find_from_command(folders[i], name, path))
            return 0;
    return FAIL(problem,
                "cannot find %s in %s or %s, from the command's folder; build or install all of "
                "rocelab",
                name, built, LIBRARIES_FROM_COMMAND);
}

bool installation_find_shared(char path[PATH_MAX])
{
    return find_from_command(SHARED_FROM_COMMAND, "", path);
}
