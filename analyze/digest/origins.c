// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "analyze/digest/origins.h"

#include <inttypes.h>

#include "analyze/digest/codec.h"
#include "analyze/digest/digest.h"

int digest_read_section(struct reader *reader, size_t digest, const char *name,
			struct bytes *content, struct bytes_cursor *in, struct error *error)
{
	int found = reader_digest_section(reader, digest, name, content, error);
	uint64_t version;

	*in = (struct bytes_cursor){};
	if (found <= 0)
		return found;
	*in = bytes_read(content);
	version = bytes_get_number(in);
	if (version > DIGEST_VERSION)
		return error_set(error,
				 "%s is a digest of version %" PRIu64
				 ", which needs a newer ibvtrace",
				 reader_digest_path(reader, digest), version);
	return 0;
}

bool origins_add(struct digest_origins *origins, const char *path, struct bytes_cursor *summary)
{
	struct digest_origin *origin = array_add(&origins->all);
	struct bytes_cursor in = get_sized(summary);

	if (!origin)
		return false;
	origin->path = path;
	origin->thinned = bytes_get_number(&in);
	origin->host = strdup(bytes_get_text(&in));
	origins->thinned += origin->thinned;
	for (size_t count = bytes_get_count(&in); count; count--) {
		char **trace = array_add(&origin->traces);

		if (!trace || !(*trace = strdup(bytes_get_text(&in))))
			return false;
	}
	return origin->host;
}

void origins_clear(struct digest_origins *origins)
{
	array_for_each(&origins->all, origin) {
		array_for_each(&origin->traces, trace)
			free(*trace);
		free(origin->traces.items);
		free(origin->host);
	}
	free(origins->all.items);
	free(origins->of_process.items);
	*origins = (struct digest_origins){};
}

int origin_refuse(const struct digest_origin *origin, const char *what, struct error *error)
{
	return error_set(
		error,
		"%s needs every event, and the digest %s has only some; use the trace %s%s on %s",
		what, origin->path, origin->traces.count ? origin->traces.items[0] : "",
		origin->traces.count > 1 ? " and its others" : "", origin->host);
}

int digests_require_whole(struct reader *reader, const char *what, struct error *error)
{
	struct digest_origins origins = {};
	struct bytes content = {};
	int status = 0;

	for (size_t i = 0; !status && i < reader_digest_count(reader); i++) {
		struct bytes_cursor in;

		status = digest_read_section(reader, i, DIGEST_SUMMARY, &content, &in, error);
		if (!status && !origins_add(&origins, reader_digest_path(reader, i), &in))
			status = error_set(error, "out of memory");
		if (!status && origins.thinned)
			status = origin_refuse(&origins.all.items[i], what, error);
	}
	origins_clear(&origins);
	free(content.data);
	return status;
}
