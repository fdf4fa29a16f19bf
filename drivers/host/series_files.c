#include "host/series_files.h"

int series_files_open(struct series_files *files, struct fabric *fabric, const char *folder,
                      struct outputs *outputs, struct problem *problem)
{
    files->folder = folder;
    if (!series_init(&files->series, fabric))
        return FAIL_NO_MEMORY(problem);
    files->ports = outputs_open_in(outputs, folder, "ports.csv", problem);
    files->flows = files->ports ? outputs_open_in(outputs, folder, "flows.csv", problem) : NULL;
    if (!files->flows || !series_has_variables(fabric->scenario))
        return files->flows ? 0 : -1;
    files->variables = outputs_open_in(outputs, folder, "controllers.csv", problem);
    return files->variables ? 0 : -1;
}

void series_files_start(struct series_files *files)
{
    if (files->flows)
        series_start(&files->series, files->ports, files->flows, files->variables);
}

bool series_files_close(struct series_files *files, json_t *warnings)
{
    bool written = true;
    if (files->flows) {
        series_finish(&files->series);
        written = outputs_close(files->flows, files->folder, warnings);
    }
    if (files->ports)
        written &= outputs_close(files->ports, files->folder, warnings);
    if (files->variables)
        written &= outputs_close(files->variables, files->folder, warnings);
    files->ports = files->flows = files->variables = NULL;
    return written;
}
