/* Preloaded, it stands for a file system without hard links, which is full for one write once
 * FULL_AFTER bytes have been written, and then has ROOM_LEFT. Each write takes SLOW_US. */
#include <errno.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int link(const char *from, const char *to)
{
    (void)from, (void)to;
    errno = EPERM;
    return -1;
}

__attribute__((visibility("default"))) int fstatvfs(int fildes, struct statvfs *buf)
{
    (void)fildes;
    const char *text = getenv("ROOM_LEFT");
    *buf = (struct statvfs){.f_frsize = 1, .f_bavail = text ? strtoul(text, NULL, 10) : 0};
    return 0;
}

__attribute__((visibility("default"))) ssize_t pwrite(int fd, const void *buf, size_t n,
                                                      off_t offset)
{
    static size_t written;
    const char *text = getenv("FULL_AFTER");
    size_t room = text ? strtoul(text, NULL, 10) : 0;
    written += n;
    text = getenv("SLOW_US");
    if (text)
        usleep((useconds_t)strtoul(text, NULL, 10));
    if (written - n < room && written >= room) {
        errno = ENOSPC;
        return -1;
    }
    return syscall(SYS_pwrite64, fd, buf, n, offset);
}
