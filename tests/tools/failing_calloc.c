/* Preloaded, it fails the Nth calloc of the program itself, where FAILING_CALLOC is N. */
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>

void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *failing_calloc(size_t count, size_t size) __asm__("calloc");

static void *object_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

void *failing_calloc(size_t count, size_t size)
{
    static long calls;
    const char *failing = getenv("FAILING_CALLOC");
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const void *entry = (const void *)getauxval(AT_ENTRY);
    if (failing && count && object_of(__builtin_return_address(0)) == object_of(entry) &&
        ++calls == strtol(failing, NULL, 10)) {
        errno = ENOMEM;
        return NULL;
    }
    return libc_calloc(count, size);
}
