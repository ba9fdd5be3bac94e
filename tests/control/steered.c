/* A program with a back end of its own, which does as each line of its input says and answers with
 * a line. Kernel N has N work-items.
 *
 *   launch N      that kernel
 *   flood N       N launches in ranges, numbered on from the last flood
 *   start, stop   the program's own switches
 *   follow MS     from now on its hooks are off in a pause, and switching them takes so long
 *   now           answers with the time
 *   paused NS     answers whether there was a pause then
 *   fork          the child goes on, and the parent waits for it
 *   exec          begins again */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/backend.h"
#include "format/clock.h"

static _Atomic bool is_hooked = true;
static _Atomic uint64_t switching_ms;

static void follow(void)
{
    bool wanted = !gp_is_paused();
    if (wanted != is_hooked)
        usleep((useconds_t)switching_ms * 1000);
    is_hooked = wanted;
}

static void launch(uint64_t number)
{
    static struct gp_function function = {.name = "launch", .api = GP_API_CUDA};
    if (!is_hooked)
        return;
    struct gp_work work = {.work_class = GP_WORK_KERNEL,
                           .api = GP_API_CUDA,
                           .name = gp_name_id("numbered"),
                           .grid = {number, 1, 1}};
    uint64_t id = gp_new_id();
    gp_call_enter(&function, id, NULL);
    gp_work_launched(&work, id);
    gp_call_return(0);
    uint64_t now = gp_boot_ns();
    gp_work_done(&work, id, now, now + 1);
}

static void flood(uint64_t count)
{
    static uint64_t number;
    while (count--) {
        gp_range_push(GP_DOMAIN_ROCTX, "step");
        launch(++number);
        gp_range_pop(GP_DOMAIN_ROCTX);
    }
}

static uint64_t obey(const char *word, uint64_t number, char **argv)
{
    if (!strcmp(word, "launch")) {
        launch(number);
    } else if (!strcmp(word, "flood")) {
        flood(number);
    } else if (!strcmp(word, "start") || !strcmp(word, "stop")) {
        gp_program_pauses(!strcmp(word, "stop"));
    } else if (!strcmp(word, "follow")) {
        is_hooked = !gp_is_paused();
        switching_ms = number;
        return (uint64_t)gp_follow_switches(follow);
    } else if (!strcmp(word, "now")) {
        return gp_boot_ns();
    } else if (!strcmp(word, "paused")) {
        return gp_was_paused(number);
    } else if (!strcmp(word, "fork")) {
        if (fork())
            exit(wait(NULL) < 0);
    } else {
        exit(strcmp(word, "exec") ? 2 : execv(argv[0], argv));
    }
    return 0;
}

int main(int argc, char **argv)
{
    (void)argc;
    setlinebuf(stdout);
    gp_define_device(GP_API_CUDA, 0, "a GPU", "GPU-1");
    printf("%d\n", getpid());
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        char *rest = line + strcspn(line, " \n");
        uint64_t number = strtoull(rest, NULL, 10);
        *rest = 0;
        printf("%llu\n", (unsigned long long)obey(line, number, argv));
    }
    return 0;
}
