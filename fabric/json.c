// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "fabric/json.h"

#include <stdlib.h>

#include "fabric/address.h"
#include "util/text.h"

struct json_object *json_text(const char *text)
{
	char *valid = text ? text_escape(text, TEXT_UTF8) : NULL;
	struct json_object *value = valid ? json_object_new_string(valid) : NULL;

	free(valid);
	return value;
}

struct json_object *json_guid(uint64_t guid)
{
	char text[19];

	snprintf(text, sizeof(text), GUID_FORMAT, guid);
	return guid ? json_object_new_string(text) : NULL;
}

struct json_object *json_nonzero(uint64_t number)
{
	return number ? json_object_new_uint64(number) : NULL;
}

struct json_object *json_fixed(long double number, int decimals)
{
	char text[64];

	snprintf(text, sizeof(text), "%.*Lf", decimals, number);
	return json_object_new_double_s((double)number, text);
}

void json_put(struct json_object *object, const char *key, struct json_object *value)
{
	json_object_object_add_ex(object, key, value,
				  JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT);
}

void json_emit(FILE *out, struct json_object *value)
{
	fputs(json_object_to_json_string_ext(value, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(value);
}
