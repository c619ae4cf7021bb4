/* Draws a series of numbers as a row of characters. */
#pragma once

#include <stdio.h>

/* Prints a column for each value, scaled from the least to the greatest. NaN leaves a gap. */
void sparkline_put(FILE *out, const double *values, int count);
