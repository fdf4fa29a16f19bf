#include "host/series_files.h"

int series_files_open(struct series_files *files, struct fabric *fabric, const char *folder,
                      struct outputs *outputs, struct problem *problem)
{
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
        series_start(&files->series, files->ports->draft.stream, files->flows->draft.stream,
                     files->variables ? files->variables->draft.stream : NULL);
}

bool series_files_close(struct series_files *files, json_t *warnings)
{
    struct output *group[] = {files->ports, files->flows, files->variables};
    if (files->flows)
        series_finish(&files->series);
    files->ports = files->flows = files->variables = NULL;
    return outputs_close(group, COUNT_OF(group), warnings);
}
