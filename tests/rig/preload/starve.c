/*
 * For LD_PRELOAD: fails one allocation of a program's start-up, which ends at its first epoll_wait.
 * Allocations are told apart by the program's own frames on the stack. STARVE_PLACE=N fails the
 * first allocation of the Nth such place, and says so on stderr.
 */
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define MAX_FRAMES 64
#define MAX_PLACES 4096

void *libc_malloc(size_t size) __asm__("__libc_malloc");
void *libc_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *libc_realloc(void *memory, size_t size) __asm__("__libc_realloc");

static uintptr_t code_start, code_end;
static uintptr_t places[MAX_PLACES];
static size_t place_count, doomed_place;
static pid_t main_thread;
static __thread bool armed;

/* The program is the first object that the loader lists. */
static int find_code(struct dl_phdr_info *program, size_t size __attribute__((unused)),
		     void *context __attribute__((unused)))
{
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		if (program->dlpi_phdr[i].p_type != PT_LOAD ||
		    !(program->dlpi_phdr[i].p_flags & PF_X))
			continue;
		code_start = program->dlpi_addr + program->dlpi_phdr[i].p_vaddr;
		code_end = code_start + program->dlpi_phdr[i].p_memsz;
	}
	return 1;
}

__attribute__((constructor)) static void arm(void)
{
	void *frame;

	/* Its first call loads a library, which allocates. */
	backtrace(&frame, 1);
	dl_iterate_phdr(find_code, NULL);
	doomed_place = strtoul(getenv("STARVE_PLACE") ?: "0", NULL, 10);
	main_thread = getpid();
	armed = true;
}

static uintptr_t current_place(void)
{
	void *frames[MAX_FRAMES];
	uintptr_t place = 0;

	for (int i = backtrace(frames, MAX_FRAMES); i--;)
		if ((uintptr_t)frames[i] >= code_start && (uintptr_t)frames[i] < code_end)
			place = place * 1000003 + (uintptr_t)frames[i];
	return place;
}

static bool must_fail(void)
{
	static const char notice[] = "(STARVED)\n";
	uintptr_t place = armed && gettid() == main_thread ? current_place() : 0;

	if (!place || place_count == MAX_PLACES)
		return false;
	for (size_t i = 0; i < place_count; i++)
		if (places[i] == place)
			return false;
	places[place_count++] = place;
	if (place_count != doomed_place || write(STDERR_FILENO, notice, sizeof(notice) - 1) < 0)
		return false;
	armed = false;
	errno = ENOMEM;
	return true;
}

void *malloc(size_t size)
{
	return must_fail() ? NULL : libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	return must_fail() ? NULL : libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	return must_fail() ? NULL : libc_realloc(ptr, size);
}

int epoll_wait(int epfd, struct epoll_event *events, int maxevents, int timeout)
{
	armed = false;
	return epoll_pwait(epfd, events, maxevents, timeout, NULL);
}
