#include "stage.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "fabric/course.h"
#include "host/folder.h"
#include "host/spare_descriptor.h"

enum {
    MOST_ROUNDS = 1000 /* a watch that stays ready would keep a worker spinning */
};

static unsigned count_descriptors(void)
{
    unsigned count = 0;
    DIR *all = opendir("/proc/self/fd");
    REQUIRE(all);
    while (readdir(all))
        count++;
    closedir(all);
    return count;
}

void stage_open(struct stage *stage, const char *scenario, int64_t budget)
{
    signal(SIGPIPE, SIG_IGN);
    spare_descriptor_keep();
    *stage = (struct stage){rig_build(1, "%s", scenario), "/dev/shm/rocelab-fuzz-XXXXXX",
                            .descriptors = count_descriptors(), .budget = budget};
    REQUIRE(mkdtemp(stage->path));
    stage->folder = open(stage->path, O_PATH | O_CLOEXEC);
}

void stage_close(struct stage *stage)
{
    rig_free(stage->rig);
    close(stage->folder);
    folder_remove(AT_FDCWD, stage->path);
    REQUIRE(count_descriptors() == stage->descriptors);
}

picos stage_time(const struct stage *stage)
{
    return fabric_time_in(&stage->rig->fabric, stage->rig->fabric.shards);
}

void stage_advance(struct stage *stage, picos span)
{
    struct fabric *fabric = &stage->rig->fabric;
    picos horizon = stage_time(stage) + span;
    for (picos until = -1;
         until < horizon && stage->budget > 0 && fabric->course.status == RUN_GOING;) {
        until = MIN(horizon, course_milestone(fabric));
        stage->budget -= 1 + shard_run(fabric->shards, until, (unsigned)stage->budget);
        if (stage->budget >= 0)
            course_reach(fabric, until);
    }
}

void stage_serve(const struct stage *stage, struct watcher *watcher)
{
    unsigned rounds = 0;
    do {
        REQUIRE(rounds++ < MOST_ROUNDS);
        watcher_gather(watcher);
    } while (watcher_serve(watcher, stage_time(stage)));
}
