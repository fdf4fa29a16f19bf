#include "host/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "core/digest.h"

#define ACCESS_LIST "system.posix_acl_access"
#define OWN_DESCRIPTORS "/proc/self/fd"

enum {
    MOST_LINKS = 40 /* as the kernel follows */
};

struct path {
    char text[PATH_MAX + 64];
};

static struct path beside(const char *file, const char *name)
{
    struct path path;
    const char *slash = *name == '/' ? NULL : strrchr(file, '/');
    snprintf(path.text, sizeof(path.text), "%.*s%s", slash ? (int)(slash + 1 - file) : 0, file,
             name);
    return path;
}

/* The same each time, so that what a killed run has left is used again. */
static struct path hidden_name(const struct draft *draft)
{
    char name[64];
    const char *own = basename(draft->target);
    snprintf(name, sizeof(name), ".rocelab-%s", digest_text(digest_add(0, own, strlen(own))).text);
    return beside(draft->target, name);
}

bool draft_find_target(const char *path, char target[PATH_MAX])
{
    struct stat processes = {0};
    struct stat link;
    stat("/proc/self", &processes);
    struct path next = beside("", path);
    for (int links = 0; links < MOST_LINKS && strlen(next.text) < PATH_MAX; links++) {
        char text[PATH_MAX] = "";
        memcpy(target, next.text, strlen(next.text) + 1);
        if (readlink(target, text, sizeof(text) - 1) < 0)
            return true;
        if (lstat(target, &link) || link.st_dev == processes.st_dev)
            return false;
        next = beside(target, text);
    }
    return false;
}

/* For file systems that have no nameless files, such as NFS. */
static int open_hidden(const struct draft *draft)
{
    int file = open(hidden_name(draft).text, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    bool is_taken = file >= 0 && flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (file < 0 || (!is_taken && ftruncate(file, 0) == 0))
        return file;
    close(file);
    errno = EBUSY;
    return -1;
}

static int open_beside(struct draft *draft)
{
    bool can_name = access(OWN_DESCRIPTORS, X_OK) == 0; /* a chroot may have no /proc */
    int file = can_name
                   ? open(beside(draft->target, ".").text, O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666)
                   : -1;
    bool is_nameless = can_name && (file >= 0 || (errno != EOPNOTSUPP && errno != EISDIR));
    if (!is_nameless)
        file = open_hidden(draft);
    if (file >= 0)
        draft->way = is_nameless ? DRAFT_NAMELESS : DRAFT_HIDDEN;
    return file;
}

static void throw_away(struct draft *draft)
{
    if (draft->way == DRAFT_HIDDEN)
        unlink(hidden_name(draft).text);
    if (draft->must_remove)
        unlink(draft->target);
    draft->way = DRAFT_DIRECT;
    draft->must_remove = false;
}

static bool copy_rights(int from, const struct statx *facts, int to)
{
    char list[4096];
    ssize_t length = fgetxattr(from, ACCESS_LIST, list, sizeof(list));
    if (length < 0)
        fremovexattr(to, ACCESS_LIST); /* which the folder may have given it */
    return fchown(to, facts->stx_uid, facts->stx_gid) == 0 &&
           fchmod(to, facts->stx_mode & ACCESSPERMS) == 0 &&
           (length < 0 || fsetxattr(to, ACCESS_LIST, list, (size_t)length, 0) == 0);
}

/* Takes the old file, and returns the one to write to: a new one, or else that itself. */
static int succeed(struct draft *draft, int old, const char *path, unsigned habits)
{
    struct statx facts = {0};
    statx(old, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &facts);
    draft->must_empty = draft->is_plain = S_ISREG(facts.stx_mode);
    if (!draft->is_plain || facts.stx_nlink != 1 || facts.stx_attributes & STATX_ATTR_MOUNT_ROOT ||
        (habits & DRAFT_GROWS && !facts.stx_size) || !draft_find_target(path, draft->target))
        return old;
    int file = open_beside(draft);
    int error = errno;
    if (file < 0 ? error == EACCES || error == EPERM : !copy_rights(old, &facts, file)) {
        throw_away(draft);
        if (file >= 0)
            close(file);
        return old;
    }
    close(old);
    errno = error;
    return file;
}

static int create(struct draft *draft, const char *path, unsigned habits)
{
    draft->is_plain = true;
    if (!draft_find_target(path, draft->target) || !*basename(draft->target)) {
        errno = ENOENT;
        return -1;
    }
    if (!(habits & DRAFT_GROWS))
        return open_beside(draft);
    int file = open(draft->target, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    draft->must_remove = file >= 0;
    return file;
}

static bool adopt(struct draft *draft, int file)
{
    draft->stream = file < 0 ? NULL : fdopen(file, "wb");
    if (file >= 0 && !draft->stream)
        close(file);
    return draft->stream != NULL;
}

bool draft_open(struct draft *draft, const char *path, unsigned habits)
{
    *draft = (struct draft){0};
    int old = open(path, O_WRONLY | O_CLOEXEC | (habits & DRAFT_NEVER_WAITS ? O_NONBLOCK : 0));
    if (old < 0 && errno != ENOENT)
        return false;
    return adopt(draft, old < 0 ? create(draft, path, habits) : succeed(draft, old, path, habits));
}

bool draft_open_standard_output(struct draft *draft)
{
    struct stat facts;
    *draft =
        (struct draft){.is_plain = fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode)};
    return adopt(draft, fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)) &&
           dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
}

void draft_begin(struct draft *draft)
{
    draft->must_remove = false;
    if (draft->must_empty && ftruncate(fileno(draft->stream), 0) == 0)
        draft->must_empty = false;
}

bool draft_finish(struct draft *draft)
{
    if (fflush(draft->stream))
        return false;
    if (ferror(draft->stream) || draft->must_empty) {
        errno = draft->is_plain ? ENOSPC : EIO; /* the stream has kept no cause */
        return false;
    }
    /* A file server may tell of a full disk only when a descriptor is closed. */
    int copy = dup(fileno(draft->stream));
    return copy < 0 || close(copy) == 0;
}

/* A link cannot take the place of a file, so for a moment it needs a name of its own. */
static bool give_name(const struct draft *draft)
{
    char self[32];
    char name[32];
    snprintf(self, sizeof(self), OWN_DESCRIPTORS "/%d", fileno(draft->stream));
    if (linkat(AT_FDCWD, self, AT_FDCWD, draft->target, AT_SYMLINK_FOLLOW) == 0)
        return true;
    snprintf(name, sizeof(name), ".rocelab-%d", gettid());
    struct path interim = beside(draft->target, name);
    unlink(interim.text);
    bool is_named = linkat(AT_FDCWD, self, AT_FDCWD, interim.text, AT_SYMLINK_FOLLOW) == 0 &&
                    rename(interim.text, draft->target) == 0;
    int error = errno;
    unlink(interim.text);
    errno = error;
    return is_named;
}

bool draft_publish(struct draft *draft)
{
    if ((draft->way == DRAFT_NAMELESS && !give_name(draft)) ||
        (draft->way == DRAFT_HIDDEN && rename(hidden_name(draft).text, draft->target)))
        return false;
    draft->way = DRAFT_DIRECT;
    return true;
}

void draft_close(struct draft *draft)
{
    throw_away(draft);
    if (draft->stream)
        fclose(draft->stream);
    draft->stream = NULL;
}
