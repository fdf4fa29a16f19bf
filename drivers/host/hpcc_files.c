#include "host/hpcc_files.h"

#include "core/warning.h"

int hpcc_files_open(struct hpcc_files *files, struct fabric *fabric, const char *folder,
                    struct outputs *outputs, struct problem *problem)
{
    files->folder = folder;
    if (!hpcc_log_start(&files->log, fabric))
        return FAIL_NO_MEMORY(problem);
    files->completions = outputs_open_in(outputs, folder, "fct.txt", problem);
    files->pauses =
        files->completions ? outputs_open_in(outputs, folder, "pfc.txt", problem) : NULL;
    return files->pauses ? 0 : -1;
}

bool hpcc_files_close(struct hpcc_files *files, json_t *warnings)
{
    bool written = !files->pauses || hpcc_log_write(&files->log, files->completions, files->pauses);
    if (!written)
        warn_about(warnings, "write_failed", files->folder,
                   "memory ran out, and lines are missing; make the run shorter");
    if (files->completions)
        written &= outputs_close(files->completions, files->folder, warnings);
    if (files->pauses)
        written &= outputs_close(files->pauses, files->folder, warnings);
    files->completions = files->pauses = NULL;
    return written;
}
