#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dpdk/pci/sysfs.h"
#include "host/crew.h"
#include "host/wall_clock.h"
#include "survey/survey.h"

enum {
    POLLING_NANOSECONDS = 100000000
};

/* In cores, or 0. A group has the files of one version of cgroups or the other. */
static double quota_of(const char *group)
{
    char *period;
    struct sysfs_text both = sysfs_read("/sys/fs/cgroup%s/cpu.max", group);
    double quota = strtod(both.text, &period);
    if (quota > 0)
        return quota / strtod(period, NULL);
    quota = strtod(sysfs_read("/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", group).text, NULL);
    return quota > 0
               ? quota /
                     strtod(sysfs_read("/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", group).text, NULL)
               : 0;
}

/* Of the group and those above it. A container may see its own as the topmost. */
static double least_quota(char *group, double least)
{
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        *end = '\0';
        double quota = quota_of(group);
        least = quota > 0 && (least == 0 || quota < least) ? quota : least;
    }
    return least;
}

static double find_quota(void)
{
    FILE *groups = fopen("/proc/self/cgroup", "re");
    char line[1024];
    double least = 0;
    while (groups && fgets(line, sizeof(line), groups)) {
        char *group = strchr(line, '/');
        line[strcspn(line, "\n")] = '\0';
        if (group && (strstr(line, "::/") || strstr(line, "cpu:/") || strstr(line, ":cpu,")))
            least = least_quota(group, least);
    }
    if (groups)
        fclose(groups);
    return least;
}

void survey_cores(struct machine_facts *facts)
{
    facts->cores = crew_count_cores();
    facts->cpu_quota = find_quota();
    int64_t before = clock_nanoseconds(CLOCK_MONOTONIC);
    for (int64_t end = before + POLLING_NANOSECONDS; before < end;) {
        int64_t now = clock_nanoseconds(CLOCK_MONOTONIC);
        facts->longest_gap = MAX(facts->longest_gap, now - before);
        before = now;
    }
}
