/* Notes how the image ends, so that a kill can be told from an exit or an exec. Nothing needs to
 * be saved here. All of it may run in a signal handler, or in the child of a vfork. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <sys/syscall.h>

#include "agent/agent.h"

#define WRAPPED(X) X(_exit) X(execve) X(execvpe) X(fexecve) X(daemon) X(posix_spawn) X(posix_spawnp)

static struct {
#define X(name) __typeof__(name) *name;
    WRAPPED(X)
#undef X
} real;

static bool is_own_process(void)
{
    return gp_agent.run && gp_agent.own->pid == getpid();
}

static void note_ending(enum gp_image_ending ending, int status)
{
    struct gp_spool *spool = is_own_process() ? gp_agent.own->spool : NULL;
    if (spool) {
        spool->image.exit_status = status;
        spool->image.end_ns = ending == GP_IMAGE_NOT_ENDED ? 0 : gp_boot_ns();
        spool->image.ending = ending;
    }
}

static void run_end_hooks(void)
{
    for (size_t i = 0; is_own_process() && i < GP_MAX_END_HOOKS; i++) {
        void (*hook)(void) = gp_agent.own->end_hooks[i];
        if (hook)
            hook();
    }
}

void gp_before_image_ends(void (*flush)(void))
{
    if (!gp_attach())
        return;
    struct gp_guard guard;
    gp_lock(&guard);
    if (gp_agent.own->end_hook_count < GP_MAX_END_HOOKS)
        gp_agent.own->end_hooks[gp_agent.own->end_hook_count++] = flush;
    gp_unlock(&guard);
}

static void at_exit(int status, void *unused)
{
    (void)unused;
    gp_report_unhooked_runtimes();
    note_ending(GP_IMAGE_EXITED, status & 0xff);
}

static void at_quick_exit_of_unknown_status(void)
{
    run_end_hooks();
    note_ending(GP_IMAGE_EXITED, -1);
}

/* Left to itself, dlsym may choose the posix_spawn of before glibc 2.15. */
static void *find_next(const char *name)
{
    void *function = strstr(name, "spawn") ? dlvsym(RTLD_NEXT, name, "GLIBC_2.15") : NULL;
    return function ? function : dlsym(RTLD_NEXT, name);
}

void gp_watch_endings(void)
{
#define X(name) real.name = (__typeof__(name) *)find_next(#name);
    WRAPPED(X)
#undef X
    if (gp_agent.run) {
        on_exit(at_exit, NULL);
        at_quick_exit(at_quick_exit_of_unknown_status);
    }
}

GP_EXPORT void _exit(int status)
{
    run_end_hooks();
    note_ending(GP_IMAGE_EXITED, status & 0xff);
    if (real._exit)
        real._exit(status);
    for (;;)
        syscall(SYS_exit_group, status);
}

GP_EXPORT void _Exit(int status)
{
    _exit(status);
}

/* Its parent half ends inside the C library. */
GP_EXPORT int daemon(int nochdir, int noclose)
{
    gp_attach();
    run_end_hooks();
    note_ending(GP_IMAGE_EXITED, 0);
    int result = real.daemon(nochdir, noclose);
    note_ending(GP_IMAGE_NOT_ENDED, 0);
    return result;
}

/* Not after a change of user. */
static bool may_join_run(void)
{
    char path[PATH_MAX + sizeof "/" GP_RUN_FILE];
    memcpy(stpcpy(path, gp_agent.folder), "/" GP_RUN_FILE, sizeof "/" GP_RUN_FILE);
    int saved_errno = errno;
    bool may = !access(path, W_OK);
    errno = saved_errno;
    return may;
}

static bool is_followed(char *const *environment)
{
    bool has_run = false, has_agent = false;
    for (; environment && *environment; environment++) {
        has_run |= !strncmp(*environment, GP_RUN_VARIABLE "=", sizeof GP_RUN_VARIABLE);
        has_agent |= !strncmp(*environment, "LD_PRELOAD=", sizeof "LD_PRELOAD") &&
                     strstr(*environment, "libgpuprof.so");
    }
    return has_run && has_agent && may_join_run();
}

/* Returns whether the next program escapes the recording. */
static bool before_exec(char *const *environment)
{
    if (!gp_attach())
        return false;
    run_end_hooks();
    note_ending(GP_IMAGE_REPLACED, 0);
    bool escapes = !is_followed(environment);
    gp_agent.run->unfollowed += escapes;
    return escapes;
}

static int after_failed_exec(bool escaped)
{
    if (escaped)
        gp_agent.run->unfollowed--;
    note_ending(GP_IMAGE_NOT_ENDED, 0);
    return -1;
}

GP_EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    bool escapes = before_exec(envp);
    real.execve(path, argv, envp);
    return after_failed_exec(escapes);
}

GP_EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    bool escapes = before_exec(envp);
    real.execvpe(file, argv, envp);
    return after_failed_exec(escapes);
}

GP_EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    bool escapes = before_exec(envp);
    real.fexecve(fd, argv, envp);
    return after_failed_exec(escapes);
}

GP_EXPORT int execv(const char *path, char *const argv[])
{
    return execve(path, argv, environ);
}

GP_EXPORT int execvp(const char *file, char *const argv[])
{
    return execvpe(file, argv, environ);
}

#define SPAWN(name, path)                                                                      \
    GP_EXPORT int name(pid_t *pid, const char *path,                                           \
                       const posix_spawn_file_actions_t *file_actions,                         \
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[]) \
    {                                                                                          \
        bool is_recorded = gp_attach();                                                        \
        int error = real.name(pid, path, file_actions, attrp, argv, envp);                     \
        if (is_recorded && !error && !is_followed(envp))                                       \
            gp_agent.run->unfollowed++;                                                        \
        return error;                                                                          \
    }

SPAWN(posix_spawn, path)
SPAWN(posix_spawnp, file)

static int exec_list(__typeof__(execve) *exec, const char *path, const char *first, va_list rest,
                     bool lists_environment)
{
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, const char *))
        count++;
    va_end(counted);
    char *words[count + 1];
    words[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        words[i] = va_arg(rest, char *);
    return exec(path, words, lists_environment ? va_arg(rest, char **) : environ);
}

#define EXEC_LIST(name, path, exec, lists_environment)                    \
    GP_EXPORT int name(const char *path, const char *arg, ...)            \
    {                                                                     \
        va_list rest;                                                     \
        va_start(rest, arg);                                              \
        int result = exec_list(exec, path, arg, rest, lists_environment); \
        va_end(rest);                                                     \
        return result;                                                    \
    }

EXEC_LIST(execl, path, execve, false)
EXEC_LIST(execle, path, execve, true)
EXEC_LIST(execlp, file, execvpe, false)
