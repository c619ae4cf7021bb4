/* The texts in the label of a configuration: its action and its logical file name. */
#pragma once

#include "base/status.h"
#include "base/text.h"
#include "core/model/params.h"

/* Appends "KEY = VALUE" to a label's action, or returns false if that is no short line of printable
 * text, or if there is no room. */
bool action_add(char action[ACTION_SIZE], struct span key, struct span value);

/* Takes the next "KEY = VALUE" off the text `rest`, or returns false if none is left. */
bool action_next(struct span *rest, struct span *key, struct span *value);

/* Replaces {name}, {seed}, {trajectory} and {trajectory:0N} in the label's lfn by what the label
 * says. Any other text stays. */
enum status lfn_expand(struct gauge_label *label, struct error *error);

enum { MAX_LFN_PATTERN = LFN_SIZE / 2 };

/* Gives a label the pattern of save.lfn, which ends in the trajectory unless it has that already.
 */
void lfn_take_pattern(struct gauge_label *label, const char *pattern);

/* Refuses a pattern of save.lfn that is misspelt, or may give too long a name. */
enum status lfn_check_pattern(const char *pattern, struct error *error);
