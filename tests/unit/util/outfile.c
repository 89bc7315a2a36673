// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/unit/unit.h"
#include "util/outfile.h"

static void expect_content(const char *path, const char *expected)
{
	FILE *in = fopen(path, "r");
	char line[16];

	assert_non_null(in);
	assert_string_equal(fgets(line, sizeof(line), in), expected);
	fclose(in);
}

static void the_old_file_lasts_until_the_new_is_whole(void **state)
{
	char folder[] = "/tmp/outfile-XXXXXX";
	struct outfile file;
	struct error error;

	assert_int_equal(chdir(mkdtemp(folder)), 0);
	assert_int_equal(outfile_open(&file, "out", 0600, &error), 0);
	fputs("old", file.stream);
	assert_int_equal(outfile_commit(&file, &error), 0);

	assert_int_equal(outfile_open(&file, "out", 0600, &error), 0);
	fputs("half", file.stream);
	fflush(file.stream);
	expect_content("out", "old");
	outfile_discard(&file);
	expect_content("out", "old");

	assert_int_equal(symlink("out", "link"), 0);
	assert_int_equal(outfile_open(&file, "link", 0600, &error), 0);
	fputs("new", file.stream);
	assert_int_equal(outfile_commit(&file, &error), 0);
	expect_content("out", "new");

	/* The folder goes only if no temporary file is left in it. */
	assert_int_equal(unlink("link") || unlink("out") || chdir("/") || rmdir(folder), 0);
}

static void a_failure_names_the_file_and_the_cause(void **state)
{
	struct outfile file;
	struct error error;

	assert_int_equal(outfile_open(&file, "/no/such/folder", 0600, &error), -1);
	assert_string_equal(error.text, "cannot write /no/such/folder: No such file or directory");
	assert_int_equal(outfile_open(&file, "/dev/full", 0600, &error), 0);
	fputs("text", file.stream);
	assert_int_equal(outfile_commit(&file, &error), -1);
	assert_string_equal(error.text, "cannot write /dev/full: No space left on device");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_old_file_lasts_until_the_new_is_whole),
		cmocka_unit_test(a_failure_names_the_file_and_the_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
