/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Shorthands over json-c for the documents that we write. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include <json-c/json.h>

/* Each of these gives JSON's null for what is not known: NULL, or 0. */
struct json_object *json_text(const char *text);
struct json_object *json_guid(uint64_t guid);
struct json_object *json_nonzero(uint64_t number);

/* A number with this many decimals, written without an exponent. */
struct json_object *json_fixed(long double number, int decimals);

/* `key` must outlive the object, and not be in it yet. */
void json_put(struct json_object *object, const char *key, struct json_object *value);

/* Writes a value on one line, with no newline, and releases it. */
void json_emit(FILE *out, struct json_object *value);
