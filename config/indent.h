/* Tabs in the indentation of YAML, which takes in the dashes of a list. A BOM is passed over. */
#pragma once

/* The first such tab, or NULL. */
const char *indent_find_tab(const char *text);
/* With spaces for those tabs, up to the next multiple of `width`. The caller frees it. */
char *indent_expand(const char *text, unsigned width);
