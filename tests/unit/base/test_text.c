#include "unit.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base/human.h"
#include "base/text.h"
#include "base/timespan.h"

static const char *escaped(const char *name)
{
	static char out[TEXT_ESCAPED_SIZE(64)];

	*text_escape_terminal(out, name, strlen(name)) = '\0';
	return out;
}

TEST(a_terminal_gets_text_and_no_commands)
{
	assert_string_equal(escaped("caf\xc3\xa9 \"a\""), "caf\xc3\xa9 \"a\"");
	assert_string_equal(escaped("\x1b[2J\n\x7f"), "\\x1b[2J\\x0a\\x7f");
	assert_string_equal(escaped("\xc2\x9b"), "\\xc2\\x9b");
	assert_string_equal(escaped("\xe2\x80\xa8"), "\\xe2\\x80\\xa8");
	assert_string_equal(escaped("cut \xe2\x82"), "cut \\xe2\\x82");
}

TEST(utf8_is_decoded_as_the_c_library_does)
{
	unsigned short seed[3] = { 4, 5, 6 };

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 200000; round++) {
		char bytes[4] = { (char)nrand48(seed) };
		size_t length = 1 + nrand48(seed) % sizeof(bytes);
		mbstate_t shift = { 0 };
		uint32_t ours;
		wchar_t theirs;
		size_t size;

		for (size_t i = 1; i < length; i++)
			bytes[i] = (char)(0x78 + nrand48(seed) % 0x50);
		size = mbrtowc(&theirs, bytes, length, &shift) ?: 1;
		/* glibc goes on beyond the last code point. */
		if (size > length || theirs > 0x10ffff)
			size = 0;
		assert_int_equal(text_decode_utf8(bytes, length, &ours), size);
		if (size)
			assert_int_equal(ours, theirs);
	}
}

TEST(only_harmless_names_are_plain)
{
	assert_true(text_of("/system.slice/a@1.service", 25).plain);
	assert_false(text_of("", 0).plain);
	assert_false(text_of("-1", 2).plain);
	assert_false(text_of("@a", 2).plain);
	for (const char *c = " \"'\\,=<&\n\x80"; *c; c++)
		assert_false(text_of((char[]){ 'a', *c }, 2).plain);
}

TEST(numbers_roll_over_to_the_next_unit)
{
	assert_string_equal(human_bytes(1023).text, "1023");
	assert_string_equal(human_bytes(1536 << 10).text, "1.5M");
	assert_string_equal(human_bytes((1 << 20) - 1).text, "1M");
	assert_string_equal(human_bytes(UINT64_MAX).text, "16E");
	assert_string_equal(human_rate(999.6e3).text, "1.0 MB/s");
	assert_string_equal(human_rate(0).text, "0 B/s");
	assert_string_equal(human_timespan(999.6).text, "1 ms");
	assert_string_equal(human_timespan(270e6).text, "4.5 min");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_terminal_gets_text_and_no_commands),
		cmocka_unit_test(utf8_is_decoded_as_the_c_library_does),
		cmocka_unit_test(only_harmless_names_are_plain),
		cmocka_unit_test(numbers_roll_over_to_the_next_unit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
