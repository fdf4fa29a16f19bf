#include "host/hpcc_files.h"

#include <errno.h>

int hpcc_files_open(struct hpcc_files *files, struct fabric *fabric, const char *folder,
                    struct outputs *outputs, struct problem *problem)
{
    if (!hpcc_log_start(&files->log, fabric))
        return FAIL_NO_MEMORY(problem);
    files->completions = outputs_open_in(outputs, folder, "fct.txt", problem);
    files->pauses =
        files->completions ? outputs_open_in(outputs, folder, "pfc.txt", problem) : NULL;
    return files->pauses ? 0 : -1;
}

bool hpcc_files_close(struct hpcc_files *files, json_t *warnings)
{
    struct output *group[] = {files->completions, files->pauses};
    if (files->pauses &&
        !hpcc_log_write(&files->log, files->completions->draft.stream, files->pauses->draft.stream))
        files->pauses->error = ENOMEM;
    files->completions = files->pauses = NULL;
    return outputs_close(group, COUNT_OF(group), warnings);
}
