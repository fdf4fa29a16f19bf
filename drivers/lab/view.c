#include "lab/view.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/installation.h"
#include "lab/sites.h"

#define CLASSES "/sys/class"
#define NEW_SYSFS MOUNTED_FOLDER "/sysfs"

static const char *const rdma_classes[] = {"infiniband", "infiniband_verbs"};

static int copy_mount(const char *path)
{
    return open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
}

static int copy_mount_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    snprintf(path, sizeof(path), "%s/%s", folder, name);
    return copy_mount(path);
}

static int mount_library(const char *driver, struct problem *problem)
{
    char path[PATH_MAX];
    if (installation_find_library(driver, path, problem))
        return -1;
    int found = copy_mount(path);
    return found < 0 ? FAIL(problem, "cannot mount %s (%s); install rocelab where you can read it",
                            path, strerror(errno))
                     : found;
}

int view_gather(struct view *view, const char *fabric_folder, const char *site,
                struct problem *problem)
{
    if ((view->site = copy_mount_in(fabric_folder, site)) < 0 ||
        (view->hosts = copy_mount_in(fabric_folder, HOSTS_FILE_NAME)) < 0)
        return FAIL(problem, "cannot use %s (%s); start the fabric again", fabric_folder,
                    strerror(errno));
    return (view->shim = mount_library("verbs", problem)) < 0 ||
                   (view->clock = mount_library("clock", problem)) < 0
               ? -1
               : 0;
}

static bool attach(int detached, const char *path)
{
    return move_mount(detached, "", AT_FDCWD, path,
                      MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_SYMLINKS) == 0;
}

static bool attach_file(int detached, const char *path)
{
    return mknod(path, S_IFREG | S_IRUSR, 0) == 0 && attach(detached, path);
}

static bool add_class(const char *from, const char *name)
{
    char source[PATH_MAX];
    char target[PATH_MAX];
    snprintf(source, sizeof(source), "%s/%s", from, name);
    snprintf(target, sizeof(target), CLASSES "/%s", name);
    return mkdir(target, ACCESSPERMS) == 0 &&
           mount(source, target, NULL, MS_BIND | MS_REC, NULL) == 0;
}

/* All but those that we have supplied, and whatever else the machine's own RDMA has. */
static void bring_back(const char *classes)
{
    DIR *entries = opendir(classes);
    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (entry->d_name[0] != '.' &&
            strncmp(entry->d_name, "infiniband", strlen("infiniband")) != 0)
            add_class(classes, entry->d_name);
    if (entries)
        closedir(entries);
}

/* Sysfs shows the interfaces of the namespace that mounted it. A container may forbid that. */
static void show_own_interfaces(void)
{
    if (mkdir(NEW_SYSFS, S_IRWXU) ||
        mount("sysfs", NEW_SYSFS, "sysfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL))
        return;
    add_class(NEW_SYSFS "/class", "net");
    mount(NEW_SYSFS "/devices/virtual/net", "/sys/devices/virtual/net", NULL, MS_BIND, NULL);
    umount2(NEW_SYSFS, MNT_DETACH);
}

bool view_mount(const struct view *view, bool replaces_hosts)
{
    char old_classes[32];
    int old = open(CLASSES, O_PATH | O_CLOEXEC);
    snprintf(old_classes, sizeof(old_classes), "/proc/self/fd/%d", old);
    if (old < 0 || mount("rocelab", CLASSES, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") ||
        mkdir(MOUNTED_FOLDER, ACCESSPERMS) || mkdir(HOST_FOLDER, S_IRWXU) ||
        !attach(view->site, HOST_FOLDER) || !attach_file(view->shim, MOUNTED_SHIM) ||
        !attach_file(view->clock, MOUNTED_CLOCK))
        return false;
    for (size_t i = 0; i < COUNT_OF(rdma_classes); i++)
        if (!add_class(HOST_FOLDER, rdma_classes[i]))
            return false;
    show_own_interfaces();
    bring_back(old_classes);
    if (replaces_hosts)
        attach(view->hosts, "/etc/hosts");
    return true;
}
