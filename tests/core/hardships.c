/* Things that programs do to a profiler: `hardships NAME [ARGUMENT...]`. See the table at the end.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <roctracer/roctx.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WORKERS 16

static char **arguments;

static long number(int index)
{
    return strtol(arguments[index], NULL, 10);
}

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(99);
    }
}

static void ranges(const char *name, long count)
{
    for (long i = 0; i < count; i++) {
        errno = EDOM;
        roctxRangePushA(name);
        roctxRangePop();
        require(errno == EDOM, "errno changed");
    }
}

static void run_threads(long count, void *(*work)(void *), _Atomic long *items)
{
    pthread_t threads[MAX_WORKERS];
    for (long i = 0; i < count; i++)
        require(!pthread_create(&threads[i], NULL, work, items ? &items[i] : NULL), "thread");
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void wait_for_line(void)
{
    puts("waiting");
    fflush(stdout);
    getchar();
}

static void *count_ranges(void *counter)
{
    roctxRangePushA("outer");
    for (long i = 0; i < number(2); i++) {
        ranges("step", 1);
        ++*(_Atomic long *)counter;
    }
    roctxRangePop();
    return NULL;
}

/* FILE THREADS RANGES: each thread counts its finished ranges in FILE, which outlives a kill. */
static void count(void)
{
    int file = open(arguments[0], O_RDWR);
    void *counters = mmap(NULL, MAX_WORKERS * sizeof(long), PROT_WRITE, MAP_SHARED, file, 0);
    require(counters != MAP_FAILED, arguments[0]);
    run_threads(number(1), count_ranges, counters);
}

/* BEFORE AFTER: ranges, inside one, on both sides of a line from stdin. */
static void pause_between(void)
{
    roctxRangePushA("outer");
    ranges("before", number(0));
    wait_for_line();
    ranges("after", number(1));
    roctxRangePop();
    puts("done");
}

static void *one_short_life(void *unused)
{
    char name[32];
    snprintf(name, sizeof name, "%ld", syscall(SYS_gettid));
    ranges(name, 1);
    return unused;
}

/* COUNT: each names its range by its tid. */
static void short_threads(void)
{
    for (long left = number(0); left > 0; left -= 4)
        run_threads(4, one_short_life, NULL);
}

/* COMMAND...: after one exec that fails. */
static void exec(void)
{
    roctxRangePushA("open at exec");
    execl("/nonexistent", "nothing", NULL);
    ranges("after a failed exec", 1);
    execvp(arguments[0], arguments);
}

/* fork|raw: the raw system call runs no atfork handlers. */
static void fork_inside_range(void)
{
    roctxRangePushA("around the fork");
    ranges("parent", 20000);
    long child = strcmp(arguments[0], "raw") ? fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    ranges(child ? "parent" : "child", 20000);
    roctxRangePop();
    if (!child)
        _exit(7);
    require(waitpid((pid_t)child, NULL, 0) == child, "wait");
}

/* COUNT: a child that goes on, after a line from stdin, when its parent has long ended. */
static void leave_child(void)
{
    ranges("parent", 1);
    int ready[2];
    require(!pipe(ready), "pipe");
    if (fork()) {
        require(read(ready[0], &(char){0}, 1) == 1, "read");
        return;
    }
    ranges("early", number(0));
    require(write(ready[1], "", 1) == 1, "write");
    getchar();
    ranges("late", number(0));
}

/* COUNT: closes every descriptor, as a daemon does, and opens one that nobody may write to. */
static void close_all(void)
{
    ranges("step", number(0));
    for (int file = 3; file < 1024; file++)
        close(file);
    FILE *own = tmpfile();
    ranges("step", number(0));
    require(own && fileno(own) == 3 && lseek(3, 0, SEEK_END) == 0, "descriptor 3");
}

static _Atomic long interruptions;

static void mark_in_handler(int unused)
{
    (void)unused;
    interruptions++;
    roctxMarkA("interrupted");
}

/* COUNT: prints how many ranges it made before that many signals had each made a mark. */
static void interrupted(void)
{
    ranges("step", 1);
    long made = 1;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = mark_in_handler}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    for (; interruptions < number(0) && made < 200000; made++)
        ranges("step", 1);
    signal(SIGALRM, SIG_IGN);
    printf("%ld %ld\n", made, interruptions);
}

/* DEPTH COUNT: enough ranges at the bottom to fill chunks. */
static void deep(void)
{
    for (long i = 0; i < number(0); i++)
        roctxRangePushA("level");
    ranges("bottom", number(1));
    for (long i = 0; i < number(0); i++)
        roctxRangePop();
}

/* Prints a line for each SIGTERM, until a line comes from stdin. */
static void say_term(int unused)
{
    (void)unused;
    if (write(STDOUT_FILENO, "term\n", 5) < 0)
        _exit(99);
}

static void tell_signals(void)
{
    signal(SIGTERM, say_term);
    wait_for_line();
}

static void become_daemon(void)
{
    ranges("parent", 1);
    require(!daemon(1, 1), "daemon");
    ranges("child", 1);
}

/* NAME COUNT */
static void plain(void)
{
    ranges(arguments[0], number(1));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } hardships[] = {{"count", count},     {"pause", pause_between},     {"threads", short_threads},
                     {"exec", exec},       {"fork", fork_inside_range},  {"leave", leave_child},
                     {"close", close_all}, {"interrupted", interrupted}, {"deep", deep},
                     {"plain", plain},     {"signals", tell_signals},    {"daemon", become_daemon}};
    arguments = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof hardships / sizeof *hardships; i++) {
        if (!strcmp(argv[1], hardships[i].name)) {
            hardships[i].run();
            return 0;
        }
    }
    return 2;
}
