#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "agent/notify.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/log.h"
#include "unit.h"

enum {
	LINE_SIZE = 512
};

static int listen_as_manager(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0);

	memcpy(address.sun_path, name, strlen(name) + 1);
	if (name[0] == '@')
		address.sun_path[0] = '\0';
	assert_int_equal(bind(fd, (struct sockaddr *)&address,
			      offsetof(struct sockaddr_un, sun_path) + strlen(name)),
			 0);
	setenv("NOTIFY_SOCKET", name, 1);
	return fd;
}

static void assert_received(int fd, const char *expected)
{
	char datagram[LINE_SIZE] = { 0 };

	assert_int_equal(recv(fd, datagram, sizeof(datagram) - 1, 0), strlen(expected));
	assert_string_equal(datagram, expected);
}

static void keep_line(void *context, const char *line, size_t length)
{
	(void)snprintf(context, LINE_SIZE, "%.*s", (int)length, line);
}

TEST(reaches_a_socket_by_path)
{
	char directory[] = "/tmp/sockfit-notify-XXXXXX";
	char path[64];
	AUTO_CLOSE int fd = -1;

	assert_non_null(mkdtemp(directory));
	(void)snprintf(path, sizeof(path), "%s/socket", directory);
	fd = listen_as_manager(path);
	notify_send("READY=1\nSTATUS=tuning");
	unlink(path);
	rmdir(directory);
	assert_received(fd, "READY=1\nSTATUS=tuning");
}

TEST(reaches_an_abstract_socket)
{
	char name[64];
	AUTO_CLOSE int fd = -1;

	(void)snprintf(name, sizeof(name), "@sockfit-notify-%d", getpid());
	fd = listen_as_manager(name);
	notify_send("WATCHDOG=1");
	assert_received(fd, "WATCHDOG=1");
}

TEST(is_silent_outside_a_service_and_warns_of_a_bad_name)
{
	char line[LINE_SIZE] = "";
	char too_long[200] = { 0 };

	log_redirect(keep_line, line);
	unsetenv("NOTIFY_SOCKET");
	notify_send("READY=1");
	assert_string_equal(line, "");

	setenv("NOTIFY_SOCKET", "relative", 1);
	notify_send("READY=1");
	assert_non_null(strstr(line, "cannot notify the service manager at relative"));

	memset(too_long, '/', sizeof(too_long) - 1);
	setenv("NOTIFY_SOCKET", too_long, 1);
	notify_send("READY=1");
	assert_non_null(strstr(line, strerror(ENAMETOOLONG)));
	log_redirect(NULL, NULL);
}

TEST(watchdog_period_is_half_the_timeout_and_only_for_its_owner)
{
	char pid[16];

	unsetenv("WATCHDOG_PID");
	setenv("WATCHDOG_USEC", "30000000", 1);
	assert_int_equal(notify_watchdog_ns(), 15 * NS_PER_S);
	(void)snprintf(pid, sizeof(pid), "%d", getpid());
	setenv("WATCHDOG_PID", pid, 1);
	assert_int_equal(notify_watchdog_ns(), 15 * NS_PER_S);
	(void)snprintf(pid, sizeof(pid), "%d", getpid() + 1);
	setenv("WATCHDOG_PID", pid, 1);
	assert_int_equal(notify_watchdog_ns(), 0);
}

TEST(watchdog_is_off_for_anything_but_a_timeout)
{
	const char *values[] = { "", "0", "-5", "30s", " 30", "18446744073709551615" };

	unsetenv("WATCHDOG_PID");
	unsetenv("WATCHDOG_USEC");
	assert_int_equal(notify_watchdog_ns(), 0);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		setenv("WATCHDOG_USEC", values[i], 1);
		assert_int_equal(notify_watchdog_ns(), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reaches_a_socket_by_path),
		cmocka_unit_test(reaches_an_abstract_socket),
		cmocka_unit_test(is_silent_outside_a_service_and_warns_of_a_bad_name),
		cmocka_unit_test(watchdog_period_is_half_the_timeout_and_only_for_its_owner),
		cmocka_unit_test(watchdog_is_off_for_anything_but_a_timeout),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
